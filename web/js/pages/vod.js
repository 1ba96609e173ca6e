import { allMatchupsOf, rpc } from "../api.js";
import { pageLink } from "../config.js";
import { fill, h, icon, unseen } from "../dom.js";
import { avatar, gem, liveBadge, rankName, streamerLink, videoBadges, when } from "../parts/badges.js";
import { ghostsBoard } from "../parts/boards.js";
import { staleVideoButton } from "../parts/reports.js";
import { dayBadge, resultBadge } from "../parts/results.js";
import { endedBy, recordOf, runsOf } from "../parts/runs.js";
import { copyButton } from "../parts/sharing.js";
import { emptyState, missingPage } from "../parts/states.js";
import { plainLink, theatre } from "../parts/theatre.js";
import { remember } from "../router.js";
import { clock, counted, nameOf, titleOf } from "../wording.js";
import { requestLink } from "./request.js";

export async function vodPage(parameters) {
  const id = parameters.get("vod");
  const [[vod], matchups] = await Promise.all([rpc("get_vod", { id }), allMatchupsOf(id)]);
  if (!vod) return missingPage("This video is gone", "It has expired or been taken down, and its fights went with it.");
  const first = parameters.get("at") ? matchups.find((matchup) => matchup.id === parameters.get("at")) : matchups[0];
  if (parameters.get("at") && !first) {
    const others = h("a.button.primary", { href: pageLink({ vod: id }) }, "See this video's other fights");
    return missingPage("This fight is gone", "It was removed from this video's page.", others);
  }

  return {
    title: titleOf(vod),
    content: h(
      "div.column.page",
      h("h1.long", titleOf(vod)),
      h(
        "p.facts.vod-facts",
        vod.streamer && h("span.fact", avatar(vod.streamer, vod.avatar_url), streamerLink(vod)),
        vod.live && liveBadge(),
        when(vod.started_at),
        videoBadges(vod),
      ),
      matchups.length
        ? programme(vod, matchups, first)
        : emptyState(h("h2", "No fights found in it"), vod.live && h("p", "It is still being scanned, so check back soon.")),
      vod.platform !== "hls" && h("div.buttons", requestLink("missing-fight")),
    ),
  };
}

function programme(vod, matchups, first) {
  const buttons = h("div.buttons");
  const runs = runsOf(matchups);
  const enders = runs.map((run, index) => endedBy(run, runs[index + 1]));
  const rows = new Map(matchups.map((each) => [each, fightRow(each, enders.includes(each), (event) => playFromLink(event, each))]));
  const { element, playFromLink } = theatre(vod, matchups, first, (current, jump) => {
    const share = { vod: vod.id, at: current.id };
    fill(buttons, plainLink(current), jump, copyButton(share), staleVideoButton(vod.id));
    rows.forEach((row, matchup) => row.setAttribute("aria-current", matchup === current));
    if (buttons.isConnected) remember({}, pageLink(share));
  });
  const heading = h("div.section-head", h("h2", `${counted(matchups.length, "fight")} in this video`));
  const section = (run, index) =>
    h(
      "div.run",
      run.some(({ day }) => day) && h("h3", `Run ${index + 1}`, recordOf(run) && h("span.muted", ` · ${vod.streamer ?? "The streamer"}: ${recordOf(run)}`)),
      h("ol.fights", run.map((matchup) => rows.get(matchup))),
    );
  return [element, buttons, h("section", heading, runs.map(section))];
}

const fightRow = (matchup, endedTheRun, onclick) =>
  h(
    "li.card",
    h(
      "a.cue",
      { href: matchup.url, target: "_blank", rel: "noopener", onclick },
      unseen("Watch "),
      gem(matchup.rank, 30),
      h(
        "span.about",
        h(matchup.name ? "span.name" : "span.name.nameless", nameOf(matchup)),
        h("span.facts", dayBadge(matchup), resultBadge(matchup), matchup.hero && h("span.hero-name", matchup.hero), endedTheRun && h("span.ender", "Ended the run")),
      ),
      unseen(`, ${rankName(matchup.rank)}, at `),
      h("span.clock", clock(matchup.time)),
    ),
    h(
      "a.button.quiet.round",
      { href: pageLink({ matchup: matchup.id }), title: "Details", "aria-label": `Details of ${nameOf(matchup)}` },
      icon("next"),
    ),
    ghostsBoard(matchup),
  );
