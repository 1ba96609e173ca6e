// Every page is index.html with a query string, so links work on any static host and in any folder.

import { h, isPlainClick } from "./dom.js";

let render;
let shownQuery;
let followed; // the history entry whose scrolling is being noted, once its page is in place
const places = new Map();

// Keeps something with this history entry, for Back and reload.
export function remember(state, url) {
  history.replaceState({ ...history.state, ...state }, "", url);
  shownQuery = location.search;
}

// A <details> that Back and reload find as it was left, or the page beneath it would have moved.
export function disclosure(name, isOpenAtFirst, ...content) {
  const ontoggle = () => element.isConnected && followed && remember({ [name]: element.open });
  const element = h(`details.${name}`, { open: history.state[name] ?? isOpenAtFirst, ontoggle }, content);
  return element;
}

// `state.focus` is the id of what takes the focus, and `state.scrollTo` a selector for what is shown first.
export function go(url, state = {}) {
  notePlace();
  const sameAddress = new URL(url, location).href === location.href;
  history[sameAddress ? "replaceState" : "pushState"](state, "", url);
  show();
}

// Places are noted as the page scrolls: a history entry cannot be written to as it is left, nor that often.
function notePlace() {
  if (!followed) return;
  // A card's video is closed on coming back, so what has been scrolled of it does not count.
  const video = document.querySelector(".unfolded")?.getBoundingClientRect();
  const place = scrollY - (video ? Math.min(video.height, Math.max(0, -video.top)) : 0);
  places.set(followed, place);
  try {
    sessionStorage[followed] = place;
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
  const { scrollTo: selector } = history.state;
  const anchor = selector ? document.querySelector(selector) : document.getElementById(location.hash.slice(1));
  if (anchor && place === undefined) anchor.scrollIntoView();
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
