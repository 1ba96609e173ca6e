// The small pieces that say who, what rank, when and how sure.
import { nameLink, pageLink } from "../config.js";
import { h, icon } from "../dom.js";
import { ago, capitalised, certainty, daysUntil, expiry, moment, nameOf } from "../wording.js";

export const gem = (rank, size = 44) =>
  h("img.gem", { src: `art/rank-${rank ?? "unknown"}.svg`, alt: "", width: size, height: size });

export function plate(matchup, { linked = true } = {}) {
  const name = nameOf(matchup);
  const label =
    matchup.name && linked
      ? h("a.name", { href: nameLink(matchup.name, matchup.state === "partial") }, name)
      : h(matchup.name ? "span.name" : "span.name.nameless", name);
  return h("span.plate", gem(matchup.rank), label);
}

export const rankName = (rank) => (rank ? capitalised(rank) : "Rank unknown");

export function avatar(name, url) {
  const letters = [...(name ?? "?")];
  const hue = letters.reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
  return h(
    "span.avatar",
    { "aria-hidden": "true", "data-initial": letters[0]?.toUpperCase(), "--hue": hue },
    url && h("img", { src: url, alt: "", loading: "lazy", onerror: (event) => event.target.remove() }),
  );
}

export const streamerLink = (row) =>
  row.streamer_id ? h("a.streamer", { href: pageLink({ streamer: row.streamer_id }) }, row.streamer) : null;

export const when = (timestamp) => timestamp && h("time", { datetime: timestamp, title: moment(timestamp) }, ago(timestamp));

export const liveBadge = () => h("span.live", "Live");

export function certaintyBadge({ name, confidence }) {
  if (!name) return null;
  const { level, label } = certainty(confidence);
  const title = `Confidence in the name: ${Math.round(confidence * 100)}%`;
  return h("span.fact", { title }, h("span.meter", { "data-level": level }, h("i"), h("i"), h("i")), label);
}

export function videoBadges({ expires_at, confirmed }) {
  return [
    expires_at && h(daysUntil(expires_at) < 3 ? "span.fact.urgent" : "span.fact", icon("hourglass"), expiry(expires_at)),
    !confirmed && h("span.fact.urgent", icon("warning"), "Not confirmed to play"),
  ];
}

export const stats = (entries) =>
  h("dl.stats", entries.filter(Boolean).map(([value, label]) => h("div", h("dt", label), h("dd", value))));
