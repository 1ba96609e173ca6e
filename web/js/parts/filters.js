// Narrow a search by streamer, hero, card, rank, result, day and date. The filters live in the address.
import { allCards, allStreamers } from "../api.js";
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
  hero: Boolean,
  card: Boolean,
  rank: (value) => RANKS.includes(value),
  from: isDate,
  to: isDate,
  winner: (value) => ["ghost", "streamer"].includes(value),
  day: (value) => DAYS.includes(value),
};

let knownStreamers;

// What a page is about, such as a card, is no filter there.
const chosenIn = (parameters, page = {}) =>
  Object.fromEntries(Object.keys(FILTERS).map((name) => [name, parameters.get(name)]).filter(([name, value]) => FILTERS[name](value) && !page[name]));

export const isFiltered = (parameters, page) => Object.keys(chosenIn(parameters, page)).length > 0;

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

// On a phone, the top of the page or the open panel would leave the fights out of sight.
const isPhone = () => matchMedia("(max-width: 52rem)").matches;
const showFights = (url, state) => go(url, { ...state, scrollTo: ".toolbar", ...(isPhone() && { filters: false }) });

// The attributes of a link that opens a page at its fights.
export function toFights(parameters) {
  function onclick(event) {
    if (!isPlainClick(event)) return;
    event.preventDefault();
    showFights(pageLink(parameters));
  }
  return { href: pageLink(parameters), onclick };
}

export const nothingPasses = (page) =>
  emptyState(h("h2", "No fights fit these filters"), h("a.button.primary", toFights(page), "Clear the filters"));

// `page` is the address without filters.
export function filterPanel(parameters, page) {
  const chosen = chosenIn(parameters, page);
  const active = Object.keys(chosen).length;
  const option = (name, value, label) => h("option", { value, selected: chosen[name] === value }, label);
  const date = (name) => h("input", { type: "date", name, value: chosen[name], min: "2020-01-01" });
  const streamers = h("select", { name: "streamer", onchange: () => (chosen.streamer = streamers.value) });
  const heroes = h("select", { name: "hero" }, option("hero", "", "Any hero"), chosen.hero && option("hero", chosen.hero, chosen.hero));
  const card = h("input", { name: "card", value: chosen.card, list: "card-names", placeholder: "Any card", autocomplete: "off", maxlength: 80 });
  const cardNames = h("datalist", { id: "card-names" });
  let cards;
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
    knownStreamers ??= await allStreamers();
    listStreamers(knownStreamers);
  }

  // The address holds a card's id, and the field its name.
  async function loadCards() {
    const known = await allCards();
    if (cards) return;
    cards = known.cards;
    heroes.append(...known.heroes.filter(({ name }) => name !== chosen.hero).map(({ name }) => option("hero", name, name)));
    fill(cardNames, cards.map(({ name }) => h("option", { value: name })));
    card.value = cards.find(({ id }) => id === card.value)?.name ?? card.value;
  }

  // The start of a name will do, if only one card has it.
  function chosenCard() {
    const typed = card.value.trim().toLowerCase();
    if (!typed || !cards) return card.value.trim();
    const starting = cards.filter(({ name }) => name.toLowerCase().startsWith(typed));
    const named = starting.filter(({ name }) => name.length === typed.length);
    return (named.find(({ id }) => id === chosen.card) ?? named[0] ?? (starting.length === 1 ? starting[0] : null))?.id;
  }

  function apply(event) {
    event.preventDefault();
    const fields = { ...Object.fromEntries(new FormData(event.target)), card: chosenCard() };
    if (fields.card === undefined) {
      hint.textContent = "No ghost has had a card of that name. Choose one from the list, or leave the field empty.";
      return card.focus();
    }
    const filled = Object.entries(fields).filter(([, value]) => value);
    showFights(pageLink([...Object.entries(page), ...filled]), { focus: isPhone() ? "open-filters" : "apply-filters" });
  }

  listStreamers(knownStreamers ?? []);
  checkDates(chosen);
  const clear = () => active > 0 && h("a.button.quiet.clear", toFights(page), "Clear");
  const ranks = RANKS.map((rank) => option("rank", rank, capitalised(rank)));
  const results = [option("winner", "ghost", "Ghost won"), option("winner", "streamer", "Ghost lost")];
  const days = DAYS.map((day) => option("day", day, `Day ${day}`));
  const panel = disclosure(
    "filters",
    active > 0,
    h("summary.button", { id: "open-filters" }, icon("filter"), active ? `Filters (${active})` : "Filters"),
    h(
      "form.card",
      { onsubmit: apply, oninput: (event) => checkDates(Object.fromEntries(new FormData(event.currentTarget))) },
      h("label", "Streamer", streamers),
      !page.hero && h("label", "Ghost's hero", heroes),
      !page.card && [h("label", "Ghost's card", card), cardNames],
      h("label", "Rank", h("select", { name: "rank" }, option("rank", "", "Any rank"), ranks)),
      h("label", "Result", h("select", { name: "winner" }, option("winner", "", "Any result"), results)),
      h("label", "Day of the run", h("select", { name: "day" }, option("day", "", "Any day"), days)),
      h("label", "From", date("from")),
      h("label", "To", date("to")),
      hint,
      h("div.buttons", h("button.button.primary", { type: "submit", id: "apply-filters" }, "Apply"), clear()),
    ),
  );
  panel.addEventListener("toggle", () => panel.open && Promise.all([loadStreamers(), loadCards()]).catch((error) => toast(explain(error))));
  return [panel, clear()];
}
