import { ApiError } from "./api.js";
import { announce, fill } from "./dom.js";
import { aboutPage } from "./pages/about.js";
import { homePage } from "./pages/home.js";
import { matchupPage } from "./pages/matchup.js";
import { playerPage } from "./pages/player.js";
import { requestPage, REQUESTS } from "./pages/request.js";
import { resultsPage } from "./pages/results.js";
import { streamerPage } from "./pages/streamer.js";
import { streamersPage } from "./pages/streamers.js";
import { vodPage } from "./pages/vod.js";
import { searchBox } from "./parts/search-box.js";
import { failurePage, loading, missingPage } from "./parts/states.js";
import { renew, retryStop } from "./push.js";
import { restorePlace, startRouter } from "./router.js";

const PATIENCE_MS = 150;
const main = document.getElementById("main");
let latestVisit;

// Most visits never need these pages, so they are fetched on demand.
const fromCards = (page) => async (parameters) => {
  const pages = await import("./pages/cards.js").catch(() => null);
  if (!pages) throw new ApiError("We couldn't load this page. Check your connection, then reload.");
  return pages[page](parameters);
};

// A page is an async function from the address's parameters to { title, content, announcement? }.
function choosePage(parameters) {
  if (parameters.get("q")?.trim()) return resultsPage;
  if (parameters.get("matchup")) return matchupPage;
  if (parameters.get("vod")) return vodPage;
  if (parameters.get("player")) return playerPage;
  if (parameters.get("card") || parameters.get("hero")) return fromCards("cardOrHeroPage");
  if (parameters.get("streamer")) return streamerPage;
  if (parameters.get("page") === "about") return aboutPage;
  if (parameters.get("page") === "streamers") return streamersPage;
  if (parameters.get("page") === "cards") return fromCards("cardsPage");
  if (REQUESTS.has(parameters.get("page"))) return requestPage;
  if (parameters.get("page")) return async () => missingPage("No such page", "The link may have been cut short.");
  return homePage;
}

// Chat apps take the end of a sentence for part of a link, and chat extensions add invisible characters to a name.
function readAddress() {
  const tidied = [...new URLSearchParams(location.search)].map(([name, value]) => {
    const visible = value.replace(/[\p{Default_Ignorable_Code_Point}\u2800]/gu, "");
    return [name, ["q", "player"].includes(name) ? visible : visible.replace(/[.,;:!?)\]>'"]+$/, "")];
  });
  return new URLSearchParams(tidied);
}

async function render({ first = false } = {}) {
  const visit = (latestVisit = {});
  const parameters = readAddress();
  const page = choosePage(parameters);
  const { focus } = history.state;

  document.querySelector("dialog")?.close();
  fill(document.getElementById("masthead-search"), page !== homePage && searchBox(parameters.get("q") ?? parameters.get("player")?.split(",")[0] ?? ""));
  const slow = setTimeout(() => visit === latestVisit && fill(main, loading()), PATIENCE_MS);
  const { title, content, announcement } = await page(parameters).catch((error) => failurePage(error, render));
  clearTimeout(slow);
  if (visit !== latestVisit) return;

  document.title = title ? `${title} · Bazaar Ghost` : "Bazaar Ghost: watch your ghost fight";
  fill(main, content);
  announce(announcement ?? (first ? "" : document.title));
  if (!first) (document.getElementById(focus) ?? main).focus({ preventScroll: true });
  restorePlace();
}

startRouter(render);
// It is tried again at the next visit.
renew().catch(() => {});
retryStop();
addEventListener("online", retryStop);
