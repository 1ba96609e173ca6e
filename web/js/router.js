// Every page is index.html with a query string, so links work on any static host and in any folder.

import { isPlainClick } from "./dom.js";

let render;
let shownQuery;
let followed; // the history entry whose scrolling is being noted, once its page is in place
const places = new Map();

// Keeps something with this history entry, for Back and reload.
export function remember(state, url) {
  history.replaceState({ ...history.state, ...state }, "", url);
  shownQuery = location.search;
}

export function go(url, state = {}) {
  notePlace();
  const sameAddress = new URL(url, location).href === location.href;
  history[sameAddress ? "replaceState" : "pushState"](state, "", url);
  show();
}

// Places are noted as the page scrolls: a history entry cannot be written to as it is left, nor that often.
function notePlace() {
  if (!followed) return;
  places.set(followed, scrollY);
  try {
    sessionStorage[followed] = scrollY;
  } catch {}
}

export function savedPlace() {
  const { entry } = history.state;
  try {
    return places.get(entry) ?? (entry in sessionStorage ? Number(sessionStorage[entry]) : undefined);
  } catch {}
}

export function restorePlace() {
  const place = savedPlace();
  const anchor = place === undefined && document.getElementById(location.hash.slice(1));
  if (anchor) anchor.scrollIntoView();
  else scrollTo(0, place ?? 0);
  followed = history.state.entry;
}

function show({ first = false } = {}) {
  followed = null;
  remember({ entry: history.state?.entry ?? `place:${Math.random()}` });
  render({ first });
}

export function startRouter(renderPage) {
  render = renderPage;
  history.scrollRestoration = "manual";
  for (const event of ["scroll", "pagehide"]) addEventListener(event, notePlace, { passive: true });
  addEventListener("popstate", () => {
    notePlace();
    if (location.search !== shownQuery || history.state?.entry !== followed) show();
  });
  document.addEventListener("click", (event) => {
    const href = event.target.closest("a")?.getAttribute("href");
    if (!href || !isPlainClick(event) || event.defaultPrevented || !/^(\?|#main$)/.test(href)) return;
    event.preventDefault();
    // The skip link makes no history entry of its own, which would not know how many pages were showing.
    if (href === "#main") document.getElementById("main").focus();
    else go(href);
  });
  show({ first: true });
}
