// Narrow a search by streamer, rank, result, day and date. The filters live in the address.
import { allStreamers } from "../api.js";
import { pageLink } from "../config.js";
import { fill, h, icon, isPlainClick, toast } from "../dom.js";
import { disclosure, go } from "../router.js";
import { capitalised, RANKS } from "../wording.js";
import { emptyState, explain } from "./states.js";

const DAYS = Array.from({ length: 20 }, (_, index) => String(index + 1));
const isDate = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text);
// A value that makes no sense is no filter.
const FILTERS = {
  streamer: Boolean,
  rank: (value) => RANKS.includes(value),
  from: isDate,
  to: isDate,
  winner: (value) => ["ghost", "streamer"].includes(value),
  day: (value) => DAYS.includes(value),
};

let knownStreamers;

const chosenIn = (parameters) =>
  Object.fromEntries(Object.keys(FILTERS).map((name) => [name, parameters.get(name)]).filter(([name, value]) => FILTERS[name](value)));

export const isFiltered = (parameters) => Object.keys(chosenIn(parameters)).length > 0;

// Dates are the visitor's own days, both ends included.
function startOfDay(date, daysLater = 0) {
  const start = new Date(`${date}T00:00`);
  start.setDate(start.getDate() + daysLater);
  return start.toJSON();
}

export function filterArguments(parameters) {
  const { from, to, day, ...others } = chosenIn(parameters);
  const all = { ...others, day: Number(day), since: from && startOfDay(from), until: to && startOfDay(to, 1) };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

// On a phone, the top of the page would leave the fights out of sight.
const showFights = (url, state) => go(url, { ...state, scrollTo: ".toolbar" });

function clearLink(selector, page, label) {
  function onclick(event) {
    if (!isPlainClick(event)) return;
    event.preventDefault();
    showFights(pageLink(page));
  }
  return h(selector, { href: pageLink(page), onclick }, label);
}

export const nothingPasses = (page) =>
  emptyState(h("h2", "No fights fit these filters"), clearLink("a.button.primary", page, "Clear the filters"));

// `page` is the address without filters.
export function filterPanel(parameters, page) {
  const chosen = chosenIn(parameters);
  const active = Object.keys(chosen).length;
  const option = (name, value, label) => h("option", { value, selected: chosen[name] === value }, label);
  const date = (name) => h("input", { type: "date", name, value: chosen[name], min: "2020-01-01" });
  const streamers = h("select", { name: "streamer", onchange: () => (chosen.streamer = streamers.value) });
  const hint = h("p.problem", { role: "alert" });

  function checkDates({ from, to }) {
    hint.textContent = from && to && from > to ? "“From” is after “To”, so no fight can fit." : "";
  }

  function listStreamers(list) {
    const unlisted = chosen.streamer && !list.some(({ id }) => id === chosen.streamer);
    fill(
      streamers,
      option("streamer", "", "Any streamer"),
      unlisted && option("streamer", chosen.streamer, knownStreamers ? "A streamer who isn't here" : "Loading…"),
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
    const filled = [...new FormData(event.target)].filter(([, value]) => value);
    showFights(pageLink([...Object.entries(page), ...filled]), { focus: "apply-filters" });
  }

  listStreamers(knownStreamers ?? []);
  checkDates(chosen);
  const ranks = RANKS.map((rank) => option("rank", rank, capitalised(rank)));
  const results = [option("winner", "ghost", "Ghost won"), option("winner", "streamer", "Ghost lost")];
  const days = DAYS.map((day) => option("day", day, `Day ${day}`));
  const panel = disclosure(
    "filters",
    active > 0,
    h("summary.button", icon("filter"), active ? `Filters (${active})` : "Filters"),
    h(
      "form.card",
      { onsubmit: apply, onchange: (event) => checkDates(Object.fromEntries(new FormData(event.currentTarget))) },
      h("label", "Streamer", streamers),
      h("label", "Rank", h("select", { name: "rank" }, option("rank", "", "Any rank"), ranks)),
      h("label", "Result", h("select", { name: "winner" }, option("winner", "", "Any result"), results)),
      h("label", "Day of the run", h("select", { name: "day" }, option("day", "", "Any day"), days)),
      h("label", "From", date("from")),
      h("label", "To", date("to")),
      hint,
      h(
        "div.buttons",
        h("button.button.primary", { type: "submit", id: "apply-filters" }, "Apply"),
        active > 0 && clearLink("a.button.quiet", page, "Clear"),
      ),
    ),
  );
  panel.addEventListener("toggle", () => panel.open && !knownStreamers && loadStreamers());
  return panel;
}
