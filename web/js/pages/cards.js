// All cards and heroes, and how the ghosts with one of them did.
import { allCards, rpc } from "../api.js";
import { pageLink } from "../config.js";
import { announce, fill, h } from "../dom.js";
import { cardArt, cardTiles, heroChips } from "../parts/boards.js";
import { fightList } from "../parts/fight-list.js";
import { recordChart } from "../parts/results.js";
import { copyButton } from "../parts/sharing.js";
import { missingPage } from "../parts/states.js";
import { remember } from "../router.js";
import { counted } from "../wording.js";

const MOST_SHOWN = 60;

const link = (parameters) => ({ href: pageLink(parameters) });
const letters = (text) => text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

export async function cardsPage() {
  const { cards, heroes } = await allCards();
  if (!cards.length) return missingPage("No cards yet", "They appear here once a ghost's board has been read.");
  const [found, count] = [h("div"), h("p.muted")];
  const field = h("input", { type: "search", value: history.state.cardName, autocomplete: "off", spellcheck: "false", oninput });

  function narrow() {
    const fitting = cards.filter(({ name }) => letters(name).includes(letters(field.value)));
    count.textContent = fitting.length > MOST_SHOWN ? `The ${MOST_SHOWN} most played of ${counted(fitting.length, "card")}.` : `${counted(fitting.length, "card")}.`;
    fill(found, cardTiles(fitting.slice(0, MOST_SHOWN), link));
  }

  function oninput() {
    narrow();
    remember({ cardName: field.value });
    announce(count.textContent);
  }

  narrow();
  const lead = h("p.muted", "What the ghosts brought against streamers, and how often the ghost won.");
  return { title: "Cards", content: h("div.column.page", h("h1", "Cards"), lead, heroChips(heroes, link), h("label", "Find a card", field), count, found) };
}

export async function cardOrHeroPage(parameters) {
  const kind = parameters.get("card") ? "card" : "hero";
  const [record] = await rpc(`get_${kind}`, { [kind]: parameters.get(kind) });
  if (!record) {
    const others = h("a.button.primary", { href: "?page=cards" }, "See all cards and heroes");
    return missingPage(`No fights with this ${kind}`, "No ghost has had it in a video that can still be watched.", others);
  }
  const page = { [kind]: record.id };
  const { count, elements } = await fightList(parameters, page, record.matchups);
  return {
    title: `${record.name} against streamers`,
    announcement: `${count} with ${record.name}`,
    content: h(
      "div.column.page",
      h(
        "div.profile",
        kind === "card" && cardArt(record),
        h("h1", h("span.eyebrow", kind === "card" ? "Ghosts with " : "Ghosts playing "), record.name),
        h("div.buttons", copyButton(page)),
      ),
      recordChart(record),
      elements,
    ),
  };
}
