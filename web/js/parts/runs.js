// A video's fights, grouped into the streamer's runs.

import { counted } from "../wording.js";

// Days and wins only rise within a run. A fight whose day is unknown stays with the one before.
export function runsOf(matchups) {
  const runs = [];
  for (const matchup of matchups) {
    const last = runs.at(-1)?.findLast(({ day }) => day);
    const isNew = last && matchup.day && (matchup.day <= last.day || (matchup.wins ?? Infinity) < last.wins);
    if (isNew || !runs.length) runs.push([]);
    runs.at(-1).push(matchup);
  }
  return runs;
}

// The streamer's record, as of the last fight that tells it. It counts the days before the video began too.
export function recordOf(run) {
  const last = run.findLast(({ day, wins }) => day && Number.isInteger(wins));
  if (!last) return null;
  const wins = last.wins + (last.winner === "streamer");
  const losses = last.day - wins - (last.winner ? 0 : 1);
  return `${counted(wins, "win")}, ${losses} ${losses === 1 ? "loss" : "losses"}${last.winner ? "" : ` before day ${last.day}`}`;
}

const FULL_PRESTIGE = 20;

// Only where the next run is seen to begin: otherwise the video may simply miss the later days.
export function endedBy(run, nextRun) {
  const last = run.at(-1);
  // A loss costs its day's number. If the earlier ones cannot have used up the prestige, the streamer gave up.
  const losses = last.day - 1 - (last.wins ?? 0);
  const mostLost = losses * last.day - (losses * (losses + 1)) / 2;
  return last.winner === "ghost" && nextRun?.[0].day === 1 && mostLost >= FULL_PRESTIGE ? last : null;
}
