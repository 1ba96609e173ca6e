import { allMatchupsOf, rpc } from "../api.js";
import { nameLink, pageLink } from "../config.js";
import { fill, h } from "../dom.js";
import { certaintyBadge, rankName, streamerLink, videoBadges } from "../parts/badges.js";
import { bothBoards } from "../parts/boards.js";
import { crop } from "../parts/crops.js";
import { staleVideoButton, wrongNameButton, wrongResultButton } from "../parts/reports.js";
import { resultBadge } from "../parts/results.js";
import { copyButton } from "../parts/sharing.js";
import { missingPage } from "../parts/states.js";
import { plainLink, theatre } from "../parts/theatre.js";
import { remember } from "../router.js";
import { counted, headline, moment, nameOf, titleOf } from "../wording.js";

export async function matchupPage(parameters) {
  const id = parameters.get("matchup");
  const vodId = id.replace(/-\d+$/, "");
  const [[vod], matchups] = await Promise.all([rpc("get_vod", { id: vodId }), allMatchupsOf(vodId)]);
  const first = matchups.find((matchup) => matchup.id === id);
  if (!vod || !first) {
    return missingPage("This fight is gone", "Its video has expired or been taken down, or the fight was removed.");
  }

  const heading = h("h1");
  const boards = h("div");
  const details = h("div.particulars");
  const { element } = theatre(vod, matchups, first, (matchup, jump) => {
    fill(heading, nameOf(matchup), matchup.streamer && [h("em", " vs "), matchup.streamer]);
    fill(boards, bothBoards(matchup));
    boards.hidden = !boards.firstChild;
    fill(details, particulars(matchup, jump));
    if (heading.isConnected) {
      remember({}, pageLink({ matchup: matchup.id }));
      document.title = `${headline(matchup)} · Bazaar Ghost`;
    }
  });
  return { title: headline(first), content: h("div.column.page", heading, element, boards, details) };
}

function particulars(matchup, jump) {
  const row = (label, ...value) => value.some(Boolean) && h("div", h("dt", label), h("dd", value));
  const player = matchup.name && h("a", { href: nameLink(matchup.name, matchup.state === "partial") }, nameOf(matchup));
  const video = h("a", { href: pageLink({ vod: matchup.vod_id, at: matchup.id }) }, titleOf(matchup));
  return [
    h(
      "dl.card.record",
      row("Ghost", player || nameOf(matchup), certaintyBadge(matchup), matchup.state === "partial" && h("span.fact", "End covered on screen")),
      row("Result", resultBadge(matchup)),
      row("Day", matchup.day, Number.isInteger(matchup.wins) && h("span.fact", `The streamer had ${counted(matchup.wins, "win")}`)),
      row("On screen", crop(matchup)),
      row("Rank", rankName(matchup.rank)),
      row("Boards", !matchup.board && !matchup.streamer_board && h("span.muted", "Not read")),
      row("Streamer", streamerLink(matchup)),
      row("Played", matchup.played_at && moment(matchup.played_at)),
      row("Video", video, videoBadges(matchup)),
    ),
    h(
      "div.buttons",
      jump,
      plainLink(matchup),
      copyButton({ matchup: matchup.id }),
      wrongNameButton(matchup),
      wrongResultButton(matchup),
      staleVideoButton(matchup.vod_id),
    ),
  ];
}
