import { rpc } from "../api.js";
import { announce, h, toast } from "../dom.js";
import { remember } from "../router.js";
import { explain } from "./states.js";

const PAGE_SIZE = 20;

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

  async function showMore() {
    if (busy) return;
    busy = true;
    try {
      const added = await fetchPage();
      if (!button.isConnected) return;
      remember({ pages: Math.ceil(rows.length / PAGE_SIZE) });
      announce(`${added.length} more shown`);
      added[0]?.querySelector("a")?.focus({ preventScroll: true });
    } catch (error) {
      toast(explain(error));
    } finally {
      busy = false;
    }
  }

  for (let page = 0; page < wantedPages && !button.hidden; page++) await fetchPage();
  return { rows, moreButton: button };
}

export function appendAll(list, elements) {
  list.append(...elements);
  return elements;
}
