const DAY_MS = 86_400_000;
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export const PLATFORMS = { twitch: "Twitch", youtube: "YouTube", hls: "its own site" };
export const RANKS = ["bronze", "silver", "gold", "diamond", "legend"];

export const MATCH_KINDS = {
  exact: { label: "Exact", heading: "Exact match" },
  case: { label: "Other capitals", heading: "Same name, other capitals" },
  lookalike: { label: "Look-alike", heading: "Look-alikes", hint: "On video, 0 passes for O, 1 for l, and rn for m." },
  covered: { label: "End covered", heading: "End covered", hint: "The start matches. Something hid the rest on screen." },
  prefix: { label: "Starts the same", heading: "Longer names that start the same" },
  near: { label: "Near spelling", heading: "Near spellings" },
};

export const isSameName = ({ match }) => ["exact", "case"].includes(match);

export const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
export const number = (value) => value.toLocaleString("en");
export const noun = (count, word) => (count === 1 ? word : `${word}s`);
export const counted = (count, word) => `${number(count)} ${noun(count, word)}`;
export const listed = (words) => new Intl.ListFormat("en-GB").format(words);
export const winRate = ({ won, lost }) => won + lost > 0 && `${Math.round((100 * won) / (won + lost))}% won`;
export const titleOf = (video) => video.title || "Untitled video";

export function nameOf({ name, state }) {
  if (name) return state === "partial" ? `${name}…` : name;
  return state === "masked" ? "Hidden name" : "Unreadable name";
}

export const headline = (matchup) => nameOf(matchup) + (matchup.streamer ? ` vs ${matchup.streamer}` : "");

export function clockParts(seconds) {
  const whole = Math.floor(seconds);
  return [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
}

export function clock(seconds) {
  const [hours, minutes, rest] = clockParts(seconds);
  const two = (value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(rest)}`;
}

export const day = (timestamp) => new Date(timestamp).toLocaleDateString(undefined, { dateStyle: "medium" });

export const moment = (timestamp) =>
  new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const daysUntil = (timestamp) => (new Date(timestamp) - Date.now()) / DAY_MS;

export function ago(timestamp) {
  const minutes = -daysUntil(timestamp) * 1440;
  if (minutes < 1) return "just now";
  if (minutes < 60) return relative.format(-Math.floor(minutes), "minute");
  if (minutes < 2880) return relative.format(-Math.floor(minutes / 60), "hour");
  return minutes < 14 * 1440 ? relative.format(-Math.round(minutes / 1440), "day") : day(timestamp);
}

export function expiry(timestamp) {
  const days = daysUntil(timestamp);
  if (days < 0) return "Could expire any time";
  return days < 1 ? "Expires within a day" : `Expires in about ${counted(Math.round(days), "day")}`;
}

export function certainty(confidence) {
  if (confidence >= 0.85) return { level: 3, label: "Clear read" };
  return confidence >= 0.6 ? { level: 2, label: "Likely read" } : { level: 1, label: "Doubtful read" };
}
