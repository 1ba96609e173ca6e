import { rpc } from "../api.js";
import { h } from "../dom.js";
import { filterArguments, filterPanel, isFiltered, nothingPasses } from "../parts/filters.js";
import { followingList, notifyButton } from "../parts/following.js";
import { matchupCard } from "../parts/matchup-card.js";
import { nameChips } from "../parts/name-chips.js";
import { paged, reader } from "../parts/paging.js";
import { feedButton } from "../parts/sharing.js";
import { emptyState } from "../parts/states.js";
import { disclosure } from "../router.js";
import { isSameName, MATCH_KINDS, noun } from "../wording.js";

const isWhole = ({ state }) => state !== "partial";
// Only as much was visible as was typed, so it is the start of somebody's longer name.
const isCutShort = (row) => isSameName(row) && !isWhole(row);

export async function resultsPage(parameters) {
  const query = parameters.get("q").trim();
  const filtered = isFiltered(parameters);
  const groups = groupedByKind();
  const [{ rows, tally, moreButton }, names, withoutFilters] = await Promise.all([
    paged(reader("search_matchups", { query, ...filterArguments(parameters) }), groups.add),
    // The results stand without the row of names above them.
    filtered ? [] : rpc("suggest_names", { query }).catch(() => []),
    // These tell whether the name exists at all.
    filtered && rpc("search_matchups", { query, page_size: 20 }),
  ]);
  const best = withoutFilters || rows;
  const closest = best.find((row) => isWhole(row) || row.match === "covered");
  const isExact = closest && isSameName(closest);
  const count = h("span", tally, ` ${noun(rows.length, "fight")}`);

  // What was typed may be a misspelling, which would never bring anything, or a name that we have yet to see.
  const typed = query.normalize("NFKC").replace(/^@+|\s/g, "");
  const guess = ["prefix", "near"].includes(closest?.match) && closest.name;
  const isOnlyAStart = !isExact && best.some(isCutShort);
  const offered = guess || (!isOnlyAStart && typed);
  const ways = (name) => [notifyButton([name], { named: offered !== typed }), feedButton(name)];
  const asTyped = guess ? ["Follow ", h("bdi", typed), " instead"] : ["Is ", h("bdi", typed), " your whole name?"];
  return {
    title: query,
    announcement: `${count.textContent} found for ${query}`,
    content: h(
      "div.column.page",
      best.length
        ? [
            h("h1", h("span.eyebrow", "Results for "), h("bdi", query)),
            !isExact && h("p.muted", "Nobody by exactly that name. These come closest."),
            names.length > 1 && nameChips("Names found", names.map((each) => markedIfCovered(each, rows))),
            followingList(),
            h("div.toolbar", offered && ways(offered), filterPanel(parameters, { q: query })),
            offered !== typed && disclosure("as-typed", false, h("summary", asTyped), h("div.buttons", ways(typed))),
            filtered && rows.length > 0 && h("p.muted", "With these filters: ", count),
            rows.length ? [groups.element, moreButton] : nothingPasses({ q: query }),
          ]
        : nothingFound(query, typed),
    ),
  };
}

// A suggestion does not say whether its name was ever seen whole, but its fights do.
function markedIfCovered(suggestion, rows) {
  const covered = rows.filter((row) => row.name === suggestion.name && !isWhole(row));
  return covered.length >= suggestion.matchups ? { ...suggestion, match: "covered" } : suggestion;
}

function groupedByKind() {
  const element = h("div.groups");
  let last = {};

  function listFor(kind) {
    if (kind !== last.kind) {
      const { heading, hint } = MATCH_KINDS[kind];
      last = { kind, list: h("ul.list") };
      element.append(h("section", h("div.section-head", h("h2", heading), hint && h("p.muted", hint)), last.list));
    }
    return last.list;
  }

  function add(rows) {
    const others = rows.filter((row) => !isCutShort(row));
    const sameLetters = others.filter((row) => isSameName(row) || row.match === "lookalike");
    const cutShort = rows.filter(isCutShort).map((row) => ({ ...row, match: "covered" }));
    const ordered = [...sameLetters, ...cutShort, ...others.slice(sameLetters.length)];
    return ordered.map((row) => listFor(row.match).appendChild(matchupCard(row, { showMatch: true })));
  }

  return { element, add };
}

const nothingFound = (query, name) =>
  emptyState(
    h("h1", "No sign of ", h("bdi", query), " yet"),
    h("p", "We looked for misreadings and near spellings too. Try just the first few letters of your in-game name."),
    h("p", "Only some streamers are scanned, and old videos expire, so it is worth coming back."),
    h("div.buttons", notifyButton([name]), feedButton(name), h("a.button", { href: "?page=about" }, "What is covered")),
    followingList(),
  );
