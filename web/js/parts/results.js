// Who won, on which day, and the way to that moment.

import { h, icon, unseen } from "../dom.js";
import { counted, number } from "../wording.js";

const LAST_BLOWS_SECONDS = 3; // with the player's own lead-in, as early as `result_url`
const short = new Intl.NumberFormat("en", { notation: "compact" });

// Any page can be reached by a shared link, so none says "your ghost".
export function resultBadge({ winner }) {
  const outcome = { ghost: "won", streamer: "lost" }[winner];
  return h("span.result", { "data-outcome": outcome ?? "unknown" }, outcome ? `Ghost ${outcome}` : "Result unknown");
}

export const dayBadge = ({ day }) => (day ? h("span.fact", `Day ${day}`) : null);

// The same matchup, for a player or a link that is to open just before its result.
export const atResult = (matchup) => ({
  ...matchup,
  time: Math.max(matchup.time, matchup.decided - LAST_BLOWS_SECONDS),
  url: matchup.result_url,
});

export const jumpLink = (selector, matchup, onclick) =>
  matchup.result_url &&
  h(selector, { href: matchup.result_url, target: "_blank", rel: "noopener", onclick }, icon("skip"), "Jump to the result");

export function recordChart({ matchups, won, lost, by_day }) {
  if (won + lost === 0) return null;
  const most = Math.max(...by_day.map((each) => each.won + each.lost));
  const bar = (outcome, count) => count > 0 && h("i", { "data-outcome": outcome, "--share": count / most }, short.format(count));
  const column = (day) => {
    const record = by_day.find((each) => each.day === day) ?? { won: 0, lost: 0 };
    return h(
      "li",
      h("span.bars", { "aria-hidden": "true" }, bar("lost", record.lost), bar("won", record.won)),
      unseen("Day "),
      day,
      unseen(`: won ${record.won}, lost ${record.lost}`),
    );
  };
  const days = Array.from({ length: Math.max(10, by_day.at(-1)?.day ?? 0) }, (_, index) => index + 1);
  return h(
    "section.card.ghost-record",
    h(
      "div.section-head",
      h("h2", "Record"),
      h(
        "p.facts",
        h("span.result", { "data-outcome": "won" }, `${number(won)} won`),
        h("span.result", { "data-outcome": "lost" }, `${number(lost)} lost`),
        matchups > won + lost && h("span.result", { "data-outcome": "unknown" }, `${number(matchups - won - lost)} unknown`),
        `${Math.round((100 * won) / (won + lost))}% of ${counted(won + lost, "known result")}`,
      ),
    ),
    by_day.length > 0 && [h("ol.by-day", days.map(column)), h("p.muted.axis", "By the day of the run")],
  );
}
