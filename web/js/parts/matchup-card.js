// One matchup in a list. A click unfolds its video beneath it, or follows the link where no player fits.
import { pageLink } from "../config.js";
import { h, icon, isPlainClick, unseen } from "../dom.js";
import { clock, headline, MATCH_KINDS, PLATFORMS, titleOf } from "../wording.js";
import { avatar, certaintyBadge, plate, rankName, streamerLink, videoBadges, when } from "./badges.js";
import { ghostsBoard, heroLink } from "./boards.js";
import { crop } from "./crops.js";
import { canEmbed, embed, flagIfStale } from "./embed.js";
import { atResult, dayBadge, jumpLink, resultBadge } from "./results.js";
import { copyButton } from "./sharing.js";

let foldOpenCard = () => {};

export function matchupCard(matchup, { showMatch = false } = {}) {
  const outward = { href: matchup.url, target: "_blank", rel: "noopener" };
  const plainLabel = `Open on ${PLATFORMS[matchup.platform]} at ${clock(matchup.time)}`;
  const watch = h(
    "a.button.primary.watch",
    { ...outward, onclick: (event) => play(event, matchup) },
    icon("play"),
    "Watch ",
    unseen(`${headline(matchup)} at `),
    h("span.clock", clock(matchup.time)),
  );
  const card = h(
    matchup.board?.length ? "li.card.matchup.with-board" : "li.card.matchup",
    { onclick: playFromBackground },
    h("div.opponent", plate(matchup), crop(matchup)),
    h(
      "div.source",
      matchup.streamer && avatar(matchup.streamer, matchup.avatar_url),
      h(
        "div",
        h("p.byline", streamerLink(matchup), when(matchup.played_at)),
        h("a.title", { href: pageLink({ vod: matchup.vod_id, at: matchup.id }) }, titleOf(matchup)),
      ),
    ),
    ghostsBoard(matchup),
    h(
      "p.facts",
      resultBadge(matchup),
      dayBadge(matchup),
      heroLink(matchup.hero),
      jumpLink("a.jump", matchup, (event) => play(event, atResult(matchup))),
      showMatch && h("span.kind", { "data-kind": matchup.match }, MATCH_KINDS[matchup.match].label),
      h("span.fact", rankName(matchup.rank)),
      certaintyBadge(matchup),
      videoBadges(matchup),
    ),
    h(
      "div.actions",
      watch,
      h("a.button.quiet.round", { ...outward, title: plainLabel, "aria-label": plainLabel }, icon("out")),
      copyButton({ matchup: matchup.id }, { compact: true }),
      h("a.button.quiet.details", { href: pageLink({ matchup: matchup.id }) }, "Details", unseen(` of ${headline(matchup)}`)),
    ),
  );

  function playFromBackground(event) {
    if (!event.target.closest("a, button, .unfolded") && getSelection().isCollapsed) watch.click();
  }

  function play(event, moment) {
    flagIfStale(matchup);
    if (!isPlainClick(event) || !canEmbed(matchup, card.clientWidth)) return;
    event.preventDefault();
    foldOpenCard();
    const close = h("button.button.quiet", { type: "button", onclick: closeAndReturn }, icon("close"), "Close the video");
    const unfolded = h("div.unfolded", embed(moment), close);
    foldOpenCard = () => unfolded.remove();
    card.append(unfolded);
    card.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  function closeAndReturn() {
    foldOpenCard();
    watch.focus();
  }

  return card;
}
