// A video with one of its matchups on stage, its timeline, and the way to the previous and the next.
import { announce, fill, h, icon, isPlainClick } from "../dom.js";
import { clock, headline, nameOf, PLATFORMS } from "../wording.js";
import { avatar, plate } from "./badges.js";
import { canEmbed, embed, flagIfStale } from "./embed.js";
import { atResult, jumpLink } from "./results.js";
import { timeline } from "./timeline.js";

// `onShow` is called with each matchup that takes the stage, the first included, and a button to its result.
export function theatre(vod, matchups, first, onShow) {
  const stage = h("div.stage");
  const line = timeline(vod, matchups, show);
  const position = h("p.muted");
  const previous = h("button.button.step", { type: "button", onclick: () => step(-1) });
  const next = h("button.button.step", { type: "button", onclick: () => step(1) });
  let current;
  let playing = false;

  function show(matchup, { play = playing, moment = matchup } = {}) {
    const index = matchups.indexOf(matchup);
    if (current) announce(`${headline(matchup)} at ${clock(matchup.time)}`);
    current = matchup;
    playing = play && canEmbed(matchup, stage.clientWidth);
    fill(stage, playing ? embed(moment) : poster(matchup));
    line.mark(matchup);
    position.textContent = `${index + 1} of ${matchups.length}`;
    label(previous, matchups[index - 1], (words) => [icon("previous"), words("Previous")]);
    label(next, matchups[index + 1], (words) => [words("Next"), icon("next")]);
    onShow(matchup, jumpLink("a.button", matchup, (event) => playFromLink(event, matchup, atResult(matchup))));
  }

  // Not `disabled`, which would drop the focus on reaching either end.
  function label(button, neighbour, arrange) {
    button.setAttribute("aria-disabled", !neighbour);
    fill(button, arrange((word) => h("span", word, " ", neighbour && h("small", nameOf(neighbour)))));
  }

  function step(by) {
    const neighbour = matchups[matchups.indexOf(current) + by];
    if (neighbour) show(neighbour);
  }

  // For a link to the matchup's moment: plays it here if a player fits, and otherwise lets the link open.
  function playFromLink(event, matchup, moment = matchup) {
    flagIfStale(matchup);
    if (!isPlainClick(event)) return;
    // It takes the stage all the same, so that the page is about it when the visitor comes back.
    if (!canEmbed(matchup, stage.clientWidth)) return matchup === current || show(matchup);
    event.preventDefault();
    show(matchup, { play: true, moment });
    stage.scrollIntoView({ block: "nearest", behavior: "smooth" });
    stage.firstChild.focus({ preventScroll: true });
  }

  function poster(matchup) {
    return h(
      "a.poster",
      { href: matchup.url, target: "_blank", rel: "noopener", onclick: (event) => playFromLink(event, matchup) },
      h(
        "span.versus",
        plate(matchup, { linked: false }),
        matchup.streamer && [
          h("em", " vs "),
          h("span.host", avatar(matchup.streamer, matchup.avatar_url), h("span.name", matchup.streamer)),
        ],
      ),
      h("span.button.primary", icon("play"), `Watch from ${clock(matchup.time)}`),
    );
  }

  show(first);
  const controls = h("div.controls", line.element, h("div.stepper", previous, position, next));
  return { element: h("section.card.theatre", { "aria-label": "Video" }, stage, controls), playFromLink };
}

export const plainLink = ({ url, platform, time }) =>
  h("a.button", { href: url, target: "_blank", rel: "noopener" }, icon("out"), `Open on ${PLATFORMS[platform]} at ${clock(time)}`);
