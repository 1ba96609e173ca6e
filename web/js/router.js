// Every page is index.html with a query string, so links work on any static host and in any folder.
import { isPlainClick } from "./dom.js";

let render;
let shownQuery;

// Keeps something with this history entry, for Back and reload.
export function remember(state, url) {
  history.replaceState({ ...history.state, ...state }, "", url);
  shownQuery = location.search;
}

export function go(url, state = {}) {
  remember({ scroll: scrollY });
  const sameAddress = new URL(url, location).href === location.href;
  history[sameAddress ? "replaceState" : "pushState"](state, "", url);
  show();
}

function show({ first = false } = {}) {
  shownQuery = location.search;
  render({ first });
}

export function startRouter(renderPage) {
  render = renderPage;
  history.scrollRestoration = "manual";
  addEventListener("pagehide", () => remember({ scroll: scrollY }));
  addEventListener("popstate", () => location.search !== shownQuery && show());
  document.addEventListener("click", (event) => {
    const href = event.target.closest("a")?.getAttribute("href");
    if (href?.startsWith("?") && isPlainClick(event) && !event.defaultPrevented) {
      event.preventDefault();
      go(href);
    }
  });
  show({ first: true });
}
