// Narrow a search by streamer, rank, result, day and date. The filters live in the address.
import { allStreamers } from "../api.js";
import { pageLink } from "../config.js";
import { fill, h, icon, toast } from "../dom.js";
import { go } from "../router.js";
import { capitalised, RANKS } from "../wording.js";
import { explain } from "./states.js";

const FILTERS = ["streamer", "rank", "from", "to", "winner", "day"];
const DAYS = Array.from({ length: 20 }, (_, index) => String(index + 1));
let knownStreamers;

export const activeFilters = (parameters) => FILTERS.filter((name) => parameters.get(name));

// Dates are the visitor's own days, both ends included.
function startOfDay(date, daysLater = 0) {
  const start = new Date(`${date}T00:00`);
  start.setDate(start.getDate() + daysLater);
  return start.toJSON();
}

export function filterArguments(parameters) {
  const [streamer, rank, from, to, winner, day] = FILTERS.map((name) => parameters.get(name));
  const all = { streamer, rank, winner, day: DAYS.includes(day) && Number(day), since: from && startOfDay(from), until: to && startOfDay(to, 1) };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

export function filterPanel(parameters) {
  const q = parameters.get("q");
  const active = activeFilters(parameters).length;
  const option = (name, value, label) => h("option", { value, selected: parameters.get(name) === value }, label);
  const date = (name) => h("input", { type: "date", name, value: parameters.get(name), min: "2020-01-01" });
  const streamers = h("select", { name: "streamer" });

  function listStreamers(list) {
    const chosen = parameters.get("streamer");
    const unlisted = chosen && !list.some(({ id }) => id === chosen);
    fill(
      streamers,
      option("streamer", "", "Any streamer"),
      unlisted && option("streamer", chosen, chosen),
      list.map(({ id, display_name }) => option("streamer", id, display_name)),
    );
  }

  async function loadStreamers() {
    try {
      knownStreamers ??= await allStreamers();
      listStreamers(knownStreamers);
    } catch (error) {
      toast(explain(error));
    }
  }

  function apply(event) {
    event.preventDefault();
    const chosen = [...new FormData(event.target)].filter(([, value]) => value);
    go(pageLink([["q", q], ...chosen]), { focus: "apply-filters" });
  }

  listStreamers(knownStreamers ?? []);
  const ranks = RANKS.map((rank) => option("rank", rank, capitalised(rank)));
  const results = [option("winner", "ghost", "Ghost won"), option("winner", "streamer", "Ghost lost")];
  const days = DAYS.map((day) => option("day", day, `Day ${day}`));
  return h(
    "details.filters",
    { open: active > 0, ontoggle: (event) => event.target.open && !knownStreamers && loadStreamers() },
    h("summary.button", icon("filter"), active ? `Filters (${active})` : "Filters"),
    h(
      "form.card",
      { onsubmit: apply },
      h("label", "Streamer", streamers),
      h("label", "Rank", h("select", { name: "rank" }, option("rank", "", "Any rank"), ranks)),
      h("label", "Result", h("select", { name: "winner" }, option("winner", "", "Any result"), results)),
      h("label", "Day of the run", h("select", { name: "day" }, option("day", "", "Any day"), days)),
      h("label", "From", date("from")),
      h("label", "To", date("to")),
      h(
        "div.buttons",
        h("button.button.primary", { type: "submit", id: "apply-filters" }, "Apply"),
        active > 0 && h("a.button.quiet", { href: pageLink({ q }) }, "Clear"),
      ),
    ),
  );
}
