import { rpc } from "../api.js";
import { pageLink } from "../config.js";
import { h } from "../dom.js";
import { gem, rankName, stats } from "../parts/badges.js";
import { filterArguments, filterPanel, isFiltered, nothingPasses } from "../parts/filters.js";
import { followingList, notifyButton } from "../parts/following.js";
import { matchupCard } from "../parts/matchup-card.js";
import { nameChips } from "../parts/name-chips.js";
import { appendAll, paged } from "../parts/paging.js";
import { recordChart } from "../parts/results.js";
import { copyButton, feedButton } from "../parts/sharing.js";
import { missingPage } from "../parts/states.js";
import { ago, counted, noun, number } from "../wording.js";

const PERHAPS_THE_SAME = ["case", "lookalike", "covered"];

export async function playerPage(parameters) {
  const name = parameters.get("player");
  const list = h("ul.list");
  const [[player], similar, { rows, moreButton }] = await Promise.all([
    rpc("get_player", { name }),
    rpc("suggest_names", { query: name }),
    paged("search_matchups", { query: name, loosest: "exact", ...filterArguments(parameters) }, (rows) => appendAll(list, rows.map((row) => matchupCard(row, { yours: true })))),
  ]);
  const withoutStop = name.replace(/[.,;:!?)]+$/, "");
  if (!player && withoutStop && withoutStop !== name) return playerPage(new URLSearchParams({ player: withoutStop }));
  if (!player) {
    const search = h("a.button.primary", { href: pageLink({ q: name }) }, "Search for similar names");
    return missingPage("No fights under this name", "Its videos may have expired, or it may be spelt another way.", search);
  }
  const aliases = similar.filter(({ match }) => PERHAPS_THE_SAME.includes(match));

  const passing = moreButton.hidden ? number(rows.length) : `Over ${number(rows.length)}`;
  const count = `${isFiltered(parameters) ? `${passing} of ` : ""}${counted(player.matchups, "fight")}`;
  return {
    title: name,
    announcement: `${count} of ${name}`,
    content: h(
      "div.column.page",
      h(
        "div.profile",
        gem(player.latest_rank, 84),
        h("h1", h("span.eyebrow", "The ghost of "), name),
        h("div.buttons", notifyButton(name), feedButton(name), copyButton({ player: name })),
      ),
      stats([
        [number(player.matchups), noun(player.matchups, "fight")],
        player.streamers > 0 && [number(player.streamers), noun(player.streamers, "streamer")],
        player.latest_rank && [rankName(player.latest_rank), "latest rank"],
        player.latest_at && [ago(player.latest_at), "last seen"],
      ]),
      followingList(),
      recordChart(player),
      aliases.length > 0 && nameChips("Perhaps also read as", aliases),
      h("div.toolbar", h("h2", `${count}, newest first`), filterPanel(parameters, { player: name })),
      rows.length ? list : nothingPasses({ player: name }),
      moreButton,
    ),
  };
}
