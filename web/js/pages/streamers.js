import { allStreamers } from "../api.js";
import { h } from "../dom.js";
import { missingPage } from "../parts/states.js";
import { streamerCard } from "../parts/streamer-card.js";
import { counted } from "../wording.js";
import { requestLink } from "./request.js";

export async function streamersPage() {
  const streamers = await allStreamers();
  if (!streamers.length) {
    const about = h("a.button.primary", { href: "?page=about" }, "How it works");
    return missingPage("No streamers yet", "They appear here once one of their videos has been scanned.", about);
  }
  streamers.sort((a, b) => b.live - a.live || b.matchups - a.matchups);
  return {
    title: "Streamers",
    content: h(
      "div.column.page",
      h("h1", "Streamers"),
      h("p.muted", `Your ghost can be found on the videos of ${counted(streamers.length, "channel")}.`),
      h("ul.streamers", streamers.map(streamerCard)),
      h("div.buttons", requestLink("add-channel")),
    ),
  };
}
