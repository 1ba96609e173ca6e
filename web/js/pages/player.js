// One player, under one name or several: `?player=Old,New`.

import { ApiError, rpc } from "../api.js";
import { pageLink } from "../config.js";
import { h, icon } from "../dom.js";
import { gem, rankName, stats } from "../parts/badges.js";
import { cardTiles, heroChips } from "../parts/boards.js";
import { ask, textField } from "../parts/dialog.js";
import { fightList } from "../parts/fight-list.js";
import { filterArguments, isFiltered, toFights } from "../parts/filters.js";
import { followingList, isName, notifyButton } from "../parts/following.js";
import { nameChips } from "../parts/name-chips.js";
import { recordChart } from "../parts/results.js";
import { copyButton, feedButton, sheetButton } from "../parts/sharing.js";
import { missingPage } from "../parts/states.js";
import { findName } from "../players.js";
import { go } from "../router.js";
import { ago, counted, listed, noun, number } from "../wording.js";
import { resultsPage } from "./results.js";

const MOST_NAMES = 5;

const playerLink = (names) => pageLink({ player: names.join() });
const eachOnce = (rows, keyOf) => rows.filter((row, index) => rows.findIndex((other) => keyOf(other) === keyOf(row)) === index);

export async function playerPage(parameters) {
  const typed = parameters.get("player").split(",").map((name) => name.trim()).filter(Boolean);
  if (!typed.length) return missingPage("No such page", "The link may have been cut short.");
  if (typed.length > MOST_NAMES) return missingPage("Too many names", `One page shows ${MOST_NAMES} names at most.`);
  const found = eachOnce(await Promise.all(typed.map(findName)), ({ name }) => name.toLowerCase());
  const names = found.map(({ name }) => name);
  if (found.length === 1 && found[0].isOnlyCovered) return resultsPage(new URLSearchParams([["q", names[0]], ...parameters]));
  const page = { player: names.join() };
  const [player] = found.length > 1 ? await rpc("get_player", { name: page.player }) : found;
  if (!player?.matchups) return nothingFound(names);

  const { count, elements } = await fightList(parameters, page, player.matchups);
  const isShown = ({ name, match }) => match !== "covered" && names.some((each) => each.toLowerCase() === name.toLowerCase());
  const aliases = eachOnce(found.flatMap(({ similar }) => similar), ({ name, match }) => `${match} ${name}`).filter((each) => !isShown(each));
  const filtered = isFiltered(parameters);
  const title = listed(names);
  return {
    title,
    announcement: `${count} of ${title}`,
    content: h(
      "div.column.page",
      h(
        "div.profile",
        gem(player.latest_rank, 84),
        h("h1", h("span.eyebrow", "The ghost of "), title),
        h(
          "div.buttons",
          notifyButton(names),
          names.map((name) => feedButton(name, { named: names.length > 1 })),
          copyButton(page),
          sheetButton({ ...page, ...filterArguments(parameters) }),
        ),
      ),
      stats([
        [number(player.matchups), noun(player.matchups, "fight") + (filtered ? " in all" : "")],
        player.streamers > 0 && [number(player.streamers), noun(player.streamers, "streamer")],
        player.latest_rank && [rankName(player.latest_rank), "latest rank"],
        player.latest_at && [ago(player.latest_at), "last seen"],
      ]),
      namesTogether(found),
      followingList(),
      recordChart(player),
      favourites(player, page),
      aliases.length > 0 && nameChips("Perhaps also read as", aliases),
      elements,
    ),
  };
}

function favourites({ heroes, cards }, page) {
  const link = (filter) => toFights({ ...page, ...filter });
  return cards.length > 0 && h("section.favourites", h("h2", "Most played"), heroChips(heroes, link), cardTiles(cards, link));
}

function nothingFound(names) {
  const search = (name) => h("a.button.primary", { href: pageLink({ q: name }) }, `Search for names like ${name}`);
  const title = `No fights under ${names.length > 1 ? "these names" : "this name"}`;
  return missingPage(title, "The videos may have expired, or the spelling may be another.", h("div.buttons", names.map(search)));
}

function namesTogether(found) {
  const names = found.map(({ name }) => name);
  const chip = ({ name, matchups }) =>
    h(
      "span.chip.removable",
      h("span", h("span.name", name), " ", h("span.muted", matchups ? counted(matchups, "fight") : "no fights yet")),
      h("a.remove", { href: playerLink(names.filter((other) => other !== name)), "aria-label": `Leave out ${name}` }, icon("close")),
    );
  const add = h("button.chip", { type: "button", onclick: () => askForAnother(names) }, names.length > 1 ? "Add a name" : "Renamed? Add your other name");
  return h(
    "section.chips.wrapping",
    { "aria-label": "Names on this page" },
    names.length > 1 && [h("span.muted", "Put together by this link"), found.map(chip)],
    names.length < MOST_NAMES && add,
  );
}

const askForAnother = (names) =>
  ask({
    title: "Add your other name",
    lead: "See and follow your names together. Only the page's link joins them, so keep it.",
    fields: textField("An earlier or a newer name", { name: "name", maxlength: 40 }),
    submit: "Add the name",
    send(fields) {
      const name = fields.name.normalize("NFKC").replace(/^\s*@+|[\s\p{Default_Ignorable_Code_Point}]/gu, "");
      if (!isName(name)) throw new ApiError("A name is 2 to 32 letters, digits, _ . or -, and starts with a letter or digit.");
      if (names.some((each) => each.toLowerCase() === name.toLowerCase())) throw new ApiError("That name is on this page already.");
      go(playerLink([...names, name]));
    },
    thanks: "Bookmark this page, or copy its link, to keep the names together.",
  });
