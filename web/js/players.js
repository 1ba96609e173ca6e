// A player is a name in any capitals, and only the fights that show all of it.

import { rpc } from "./api.js";
import { isSameName } from "./wording.js";

// A row of `get_player`, or else just the name as it was typed. `similar` are the names that may be misreadings of it.
export async function findName(typed) {
  const [[player], suggested] = await Promise.all([rpc("get_player", { name: typed }), rpc("suggest_names", { query: typed, page_size: 20 })]);
  const same = suggested.filter(isSameName);
  // Chat apps take the end of a sentence for part of a link.
  const withoutStop = typed.replace(/[.;:!?)]+$/, "");
  if (!same.length && withoutStop && withoutStop !== typed) return findName(withoutStop);

  const found = player ?? { name: withoutStop, matchups: 0 };
  // A suggestion also counts the fights that show only this start of a longer name.
  const covered = same.reduce((total, { matchups }) => total + matchups, 0) - found.matchups;
  const similar = suggested.filter(({ match }) => ["lookalike", "covered"].includes(match));
  if (covered > 0) similar.push({ name: found.name, match: "covered", matchups: covered });
  return { ...found, similar, isOnlyCovered: !player && covered > 0 };
}
