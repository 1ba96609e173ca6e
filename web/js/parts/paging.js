import { rpc } from "../api.js";
import { announce, h, toast } from "../dom.js";
import { remember } from "../router.js";
import { number } from "../wording.js";
import { explain } from "./states.js";

const PAGE_SIZE = 20;
const DOUBLE_TAP = { ms: 500, pixels: 40 };

// The rows of a function, fetched as they are needed. `peek` can be tried again after a failure.
export function reader(name, parameters) {
  // One row more than a page shows tells whether another page exists.
  const size = PAGE_SIZE + 1;
  let waiting = [];
  let after = "";
  return {
    async peek() {
      if (!waiting.length && after !== null) {
        const page = await rpc(name, { ...parameters, page_size: size, after });
        after = page.length === size ? page.at(-1).cursor : null;
        waiting = page;
      }
      return waiting[0];
    },
    take: () => waiting.shift(),
  };
}

// Hands a reader's rows page by page to `add`, which returns the elements it made. `tally` says how many there are.
// Back and reload bring back as many pages as were showing.
export async function paged(source, add) {
  const wantedPages = history.state?.pages ?? 1;
  const rows = [];
  const page = []; // what was taken before a failure waits here for the next try
  const tally = h("span");
  const button = h("button.button.more", { type: "button", onclick: showMore }, "Show more");
  let busy = false;

  async function fetchPage() {
    while ((await source.peek()) && page.length < PAGE_SIZE) page.push(source.take());
    button.hidden = !(await source.peek());
    rows.push(...page);
    tally.textContent = `${button.hidden ? "" : "Over "}${number(rows.length)}`;
    return add(page.splice(0));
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
  return { rows, tally, moreButton: button };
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
