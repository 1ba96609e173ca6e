import { rpc } from "../api.js";
import { announce, h, toast } from "../dom.js";
import { remember } from "../router.js";
import { explain } from "./states.js";

const PAGE_SIZE = 20;
const DOUBLE_TAP = { ms: 500, pixels: 40 };

// Fetches a function's rows page by page and hands each page to `add`, which returns the elements it made.
// Back and reload bring back as many pages as were showing.
export async function paged(name, parameters, add) {
  const wantedPages = history.state?.pages ?? 1;
  const rows = [];
  const button = h("button.button.more", { type: "button", onclick: showMore }, "Show more");
  let busy = false;

  async function fetchPage() {
    // One row more than is shown tells whether another page exists.
    const page = await rpc(name, { ...parameters, page_size: PAGE_SIZE + 1, after: rows.at(-1)?.cursor ?? "" });
    button.hidden = page.splice(PAGE_SIZE).length === 0;
    rows.push(...page);
    return add(page);
  }

  async function showMore(tap) {
    if (busy) return;
    busy = true;
    button.setAttribute("aria-busy", true);
    button.textContent = "Loading…";
    try {
      const added = await fetchPage();
      if (!button.isConnected) return;
      if (tap.detail) ignoreSecondTap(tap);
      remember({ pages: Math.ceil(rows.length / PAGE_SIZE) });
      announce(`${added.length} more shown`);
      added[0]?.querySelector("a")?.focus({ preventScroll: true });
    } catch (error) {
      toast(explain(error));
    } finally {
      busy = false;
      button.removeAttribute("aria-busy");
      button.textContent = "Show more";
    }
  }

  for (let page = 0; page < wantedPages && !button.hidden; page++) await fetchPage();
  return { rows, moreButton: button };
}

// A card now lies where the button was.
function ignoreSecondTap(first) {
  function ignore(second) {
    if (Math.hypot(second.clientX - first.clientX, second.clientY - first.clientY) > DOUBLE_TAP.pixels) return;
    second.preventDefault();
    second.stopPropagation();
  }
  addEventListener("click", ignore, { capture: true, signal: AbortSignal.timeout(DOUBLE_TAP.ms) });
}

export function appendAll(list, elements) {
  list.append(...elements);
  return elements;
}
