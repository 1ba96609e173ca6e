// A fight's rows of cards, and the cards and heroes that a list counts.
import { pageLink } from "../config.js";
import { h } from "../dom.js";
import { counted, winRate } from "../wording.js";

// Its initials show where the picture is missing.
export function cardArt({ id, name, size }) {
  const initials = name ? name.split(/\s+/).slice(0, size + 1).map((word) => [...word][0]).join("") : "?";
  const src = id && `cards/${encodeURIComponent(id)}.webp`;
  return h(
    "span.art",
    { "aria-hidden": "true", "data-initials": initials, "--size": size },
    src && h("img", { loading: "lazy", src, alt: "", onerror: (event) => event.target.remove() }),
  );
}

// In a list, its links are left out of the Tab order, which they would make ten times as long.
export function board(cards, label, { isInList = false } = {}) {
  if (!cards?.length) return null;
  const item = (card) =>
    h(
      "li",
      { "--slot": card.slot, "--size": card.size },
      card.id
        ? h("a", { href: pageLink({ card: card.id }), title: card.name, tabindex: isInList && -1 }, cardArt(card), card.name)
        : h("span.nameless", cardArt(card), "Unknown card"),
    );
  // Safari drops the role of a list that has no bullets.
  return h("div.board", h("ol", { role: "list", "aria-label": label }, cards.map(item)));
}

export const ghostsBoard = (matchup) => board(matchup.board, "Ghost's board", { isInList: true });

export const heroLink = (hero) => hero && h("a.hero-name", { href: pageLink({ hero }) }, hero);

export function bothBoards(matchup) {
  if (!matchup.board && !matchup.streamer_board) return null;
  const side = (owner, hero, cards) =>
    h(
      "div",
      h("h2", `${owner}'s board`, hero && [" ", heroLink(hero)]),
      board(cards, `${owner}'s board`) ?? h("p.muted", cards ? "No cards were seen." : "It could not be read."),
    );
  return h(
    "section.card.boards",
    side("Ghost", matchup.hero, matchup.board),
    side(matchup.streamer ?? "Streamer", matchup.streamer_hero, matchup.streamer_board),
  );
}

const summary = (record) => [counted(record.matchups, "fight"), winRate(record)].filter(Boolean).join(", ");

// `link` gives the attributes of the link for some parameters.
export const cardTiles = (cards, link) =>
  h(
    "ul.card-tiles",
    cards.map((card) => h("li", h("a.card", link({ card: card.id }), cardArt(card), h("span", h("strong", card.name), " ", h("span.muted", summary(card)))))),
  );

export const heroChips = (heroes, link) =>
  heroes.length > 0 &&
  h(
    "nav.chips",
    { "aria-label": "Heroes" },
    heroes.map((hero) => h("a.chip", link({ hero: hero.name }), h("span.name", hero.name), " ", h("span.muted", summary(hero)))),
  );
