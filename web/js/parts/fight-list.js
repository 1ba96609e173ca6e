// The fights of a player, a card or a hero, newest first, with their count and their filters.
import { h } from "../dom.js";
import { counted } from "../wording.js";
import { filterArguments, filterPanel, isFiltered, nothingPasses } from "./filters.js";
import { matchupCard } from "./matchup-card.js";
import { appendAll, paged, reader } from "./paging.js";

// `page` is the address without filters, and `total` the number of its fights.
export async function fightList(parameters, page, total) {
  const list = h("ul.list");
  const fights = reader("list_matchups", { ...filterArguments(parameters), ...page });
  const { rows, tally, moreButton } = await paged(fights, (rows) => appendAll(list, rows.map((row) => matchupCard(row))));
  const count = h("span", isFiltered(parameters, page) && [tally, " of "], counted(total, "fight"));
  const toolbar = h("div.toolbar", h("h2", count, ", newest first"), filterPanel(parameters, page));
  return { count: count.textContent, elements: [toolbar, rows.length ? list : nothingPasses(page), moreButton] };
}
