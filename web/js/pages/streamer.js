import { rpc } from "../api.js";
import { pageLink } from "../config.js";
import { h } from "../dom.js";
import { avatar, liveBadge, stats, videoBadges, when } from "../parts/badges.js";
import { appendAll, paged, reader } from "../parts/paging.js";
import { copyButton, sheetButton } from "../parts/sharing.js";
import { missingPage } from "../parts/states.js";
import { miniTimeline } from "../parts/timeline.js";
import { ago, clock, counted, noun, number, titleOf } from "../wording.js";
import { requestLink } from "./request.js";

export async function streamerPage(parameters) {
  const wanted = { streamer: parameters.get("streamer") };
  const list = h("ul.list");
  const [[streamer], { moreButton }] = await Promise.all([
    rpc("get_streamer", wanted),
    paged(reader("streamer_vods", wanted), (rows) => appendAll(list, rows.map(vodCard))),
  ]);
  if (!streamer) {
    const others = h("a.button.primary", { href: "?page=streamers" }, "See all streamers");
    const [vetted] = await rpc("get_vetted_streamer", wanted);
    return vetted
      ? missingPage(`${vetted.display_name} is in line`, "We follow this channel. Its fights appear here as soon as one of its videos has been scanned.", others)
      : missingPage("This streamer isn't here", "None of their videos can be searched at the moment.", h("div.buttons", others, requestLink("add-channel")));
  }

  return {
    title: streamer.display_name,
    content: h(
      "div.column.page",
      h(
        "div.profile",
        avatar(streamer.display_name, streamer.avatar_url),
        h("h1", h("span.eyebrow", "Ghosts met by "), streamer.display_name),
        h("div.buttons", copyButton({ streamer: streamer.id }), sheetButton({ streamer: streamer.id })),
      ),
      stats([
        [number(streamer.matchups), noun(streamer.matchups, "fight")],
        [number(streamer.vods), noun(streamer.vods, "video")],
        streamer.live ? ["Live", "being indexed now"] : [ago(streamer.latest_at), "last seen"],
      ]),
      h("section", h("div.section-head", h("h2", "Videos, newest first")), list),
      moreButton,
    ),
  };
}

const vodCard = (vod) =>
  h(
    "li",
    h(
      "a.card.vod-card",
      { href: pageLink({ vod: vod.id }) },
      h("strong", titleOf(vod)),
      miniTimeline(vod),
      h(
        "span.facts",
        vod.live && liveBadge(),
        h("span.fact", counted(vod.matchups, "fight")),
        when(vod.started_at),
        vod.duration > 0 && h("span.fact", `${clock(vod.duration)} long`),
        videoBadges(vod),
      ),
    ),
  );
