// Play a matchup inside the page. Nothing of Twitch's or YouTube's player loads before this is called.
import { rpc } from "../api.js";
import { config } from "../config.js";
import { h } from "../dom.js";
import { clockParts, daysUntil, headline } from "../wording.js";

const LEAD_IN_SECONDS = 2;
const NARROWEST_EMBED = 400;
const STALE_AFTER_DAYS = 8;

// Twitch refuses to be framed by plain HTTP, except on localhost. A stand-in for it has no such rule.
const twitchAllowsThisPage = () =>
  location.protocol === "https:" || location.hostname === "localhost" || !config.twitchPlayer.startsWith("https://player.");

export function canEmbed({ platform, url }, width) {
  if (platform === "hls") {
    const mixedContent = location.protocol === "https:" && url.startsWith("http:");
    return !mixedContent && h("video").canPlayType("application/vnd.apple.mpegurl") !== "";
  }
  return width >= NARROWEST_EMBED && (platform === "youtube" || twitchAllowsThisPage());
}

export function embed(matchup) {
  const start = Math.max(0, Math.floor(matchup.time) - LEAD_IN_SECONDS);
  if (matchup.platform === "hls") return nativeVideo(matchup, start);
  return h("iframe.embed", {
    src: matchup.platform === "twitch" ? twitchSource(matchup, start) : youtubeSource(matchup, start),
    title: `Video: ${headline(matchup)}`,
    allow: "autoplay; fullscreen; picture-in-picture; encrypted-media",
  });
}

function twitchSource({ vod_id }, start) {
  const [hours, minutes, seconds] = clockParts(start);
  const time = `${hours}h${minutes}m${seconds}s`;
  return `${config.twitchPlayer}?${new URLSearchParams({ video: `v${vod_id}`, time, parent: location.hostname, autoplay: true })}`;
}

function youtubeSource({ vod_id }, start) {
  return `https://www.youtube-nocookie.com/embed/${encodeURIComponent(vod_id.replace(/^yt-/, ""))}?start=${start}&autoplay=1`;
}

function nativeVideo(matchup, start) {
  const video = h("video.embed", {
    src: `${matchup.url.split("#")[0]}#t=${start}`,
    controls: true,
    autoplay: true,
    playsinline: true,
    "aria-label": `Video: ${headline(matchup)}`,
    onerror() {
      const link = h("a", { href: matchup.url, target: "_blank", rel: "noopener" }, "Open the video's own link");
      video.replaceWith(h("div.embed.unplayable", { role: "alert" }, h("p", "This video won't play here."), link));
    },
  });
  return video;
}

// Asks the pipeline to check a video that is past its expiry or has long gone unchecked.
export function flagIfStale({ vod_id, expires_at, checked_at }) {
  const unchecked = checked_at ? -daysUntil(checked_at) : 0;
  const overdue = expires_at && daysUntil(expires_at) < 0 && unchecked > 1;
  if (overdue || unchecked > STALE_AFTER_DAYS) rpc("report_stale_video", { vod_id }).catch(() => {});
}
