import { rpc } from "../api.js";
import { h } from "../dom.js";
import { filterArguments, filterPanel, isFiltered, nothingPasses } from "../parts/filters.js";
import { followingList, notifyButton } from "../parts/following.js";
import { matchupCard } from "../parts/matchup-card.js";
import { nameChips } from "../parts/name-chips.js";
import { paged } from "../parts/paging.js";
import { feedButton } from "../parts/sharing.js";
import { emptyState } from "../parts/states.js";
import { counted, MATCH_KINDS } from "../wording.js";

export async function resultsPage(parameters) {
  const query = parameters.get("q").trim();
  const filtered = isFiltered(parameters);
  const groups = groupedByKind();
  const [{ rows, moreButton }, names] = await Promise.all([
    paged("search_matchups", { query, ...filterArguments(parameters) }, groups.add),
    // The results stand without the row of names above them.
    rpc("suggest_names", { query }).catch(() => []),
  ]);
  const found = moreButton.hidden ? counted(rows.length, "fight") : `More than ${rows.length} fights`;
  // The names ignore the filters, so they tell whether the name exists at all.
  const closest = names[0] ?? rows[0];
  const inexact = closest && !["exact", "case"].includes(closest.match);

  // What was typed may be a misspelling, which would never bring anything, or a name that we have yet to see.
  const typed = query.normalize("NFKC").replace(/^@+|\s/g, "");
  const guess = ["prefix", "near"].includes(closest?.match) && closest.name;
  const ways = (name) => [notifyButton(name, { named: Boolean(guess) }), feedButton(name)];
  return {
    title: query,
    announcement: `${found} found for ${query}`,
    content: h(
      "div.column.page",
      closest
        ? [
            h("h1", h("span.eyebrow", "Results for "), h("bdi", query)),
            inexact && h("p.muted", "Nobody by exactly that name. These come closest."),
            !filtered && names.length > 1 && nameChips("Names found", names),
            h("div.toolbar", ways(guess || typed), filterPanel(parameters, { q: query })),
            guess && h("details.as-typed", h("summary", "Follow ", h("bdi", typed), " instead"), h("div.buttons", ways(typed))),
            followingList(),
            rows.length ? [groups.element, moreButton] : nothingPasses({ q: query }),
          ]
        : nothingFound(query, typed),
    ),
  };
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

  const add = (rows) => rows.map((row) => listFor(row.match).appendChild(matchupCard(row, { showMatch: true, yours: ["exact", "case"].includes(row.match) })));
  return { element, add };
}

const nothingFound = (query, name) =>
  emptyState(
    h("h1", "No sign of ", h("bdi", query), " yet"),
    h("p", "We looked for misreadings and near spellings too. Try just the first few letters of your in-game name."),
    h("p", "Only some streamers are scanned, and old videos expire, so it is worth coming back."),
    h("div.buttons", notifyButton(name), feedButton(name), h("a.button", { href: "?page=about" }, "What is covered")),
    followingList(),
  );
