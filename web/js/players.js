// What is known of a player. The database counts each spelling apart, and with it the fights that show only that
// start of a longer name. A player is a name in any capitals, and only the fights that show all of it.

import { rpc } from "./api.js";
import { newestFirst, reader } from "./parts/paging.js";
import { isSameName } from "./wording.js";

const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

export const wholeFights = (spellings, filters = {}) =>
  newestFirst(
    spellings.map((name) =>
      reader("search_matchups", { query: name, loosest: "exact", ...filters }, (row) => row.name === name && row.state !== "partial"),
    ),
  );

// They are what a search for any longer name finds as covered.
async function coveredFights(name) {
  const source = reader("search_matchups", { query: `${name}?`, loosest: "covered" }, (row) => row.name === name && row.state === "partial");
  const rows = [];
  while (await source.peek()) rows.push(source.take());
  return rows;
}

// A row of `get_player`, less the covered fights.
async function findSpelling(name) {
  const [[counts], covered] = await Promise.all([rpc("get_player", { name }), coveredFights(name)]);
  if (!counts || !covered.length) return { name, matchups: 0, ...counts, covered: 0 };
  const wonBy = (winner, day) => covered.filter((row) => row.winner === winner && (!day || row.day === day)).length;
  const less = ({ day, won, lost }) => ({ day, won: won - wonBy("ghost", day), lost: lost - wonBy("streamer", day) });
  const newest = await wholeFights([name]).peek();
  return {
    ...less(counts),
    name,
    covered: covered.length,
    matchups: counts.matchups - covered.length,
    by_day: counts.by_day.map(less),
    latest_at: newest?.played_at,
    latest_rank: newest?.rank,
  };
}

// `name` is the commonest spelling, or what was typed. `similar` are the names that may be misreadings of it.
export async function findName(typed) {
  const suggested = await rpc("suggest_names", { query: typed, page_size: 20 });
  const found = await Promise.all(suggested.filter(isSameName).map(({ name }) => findSpelling(name)));
  // Chat apps take the end of a sentence for part of a link.
  const withoutStop = typed.replace(/[.;:!?)]+$/, "");
  if (!found.length && withoutStop && withoutStop !== typed) return findName(withoutStop);

  const spellings = found.filter(({ matchups }) => matchups > 0).sort((a, b) => b.matchups - a.matchups);
  const covered = found.filter((each) => each.covered).map(({ name, covered }) => ({ name, match: "covered", matchups: covered }));
  return {
    name: spellings[0]?.name ?? withoutStop,
    spellings,
    matchups: sum(spellings, "matchups"),
    isOnlyCovered: !spellings.length && covered.length > 0,
    similar: [...suggested.filter(({ match }) => ["lookalike", "covered"].includes(match)), ...covered],
  };
}

export function totalOf(spellings) {
  const record = (rows) => ({ won: sum(rows, "won"), lost: sum(rows, "lost") });
  const daily = spellings.flatMap(({ by_day }) => by_day).filter(({ won, lost }) => won + lost > 0);
  const days = [...new Set(daily.map(({ day }) => day))].sort((a, b) => a - b);
  const newest = [...spellings].sort((a, b) => (b.latest_at ?? "").localeCompare(a.latest_at ?? ""));
  return {
    ...record(spellings),
    matchups: sum(spellings, "matchups"),
    by_day: days.map((day) => ({ day, ...record(daily.filter((each) => each.day === day)) })),
    latest_at: newest[0].latest_at,
    latest_rank: newest.find(({ latest_rank }) => latest_rank)?.latest_rank,
    // Two spellings may have met the same streamer, so these cannot be added up.
    streamers: spellings.length === 1 ? spellings[0].streamers : null,
  };
}
