import { rpc } from "../api.js";
import { serverLink, shareLink } from "../config.js";
import { h, icon, isPlainClick, toast } from "../dom.js";
import { explain } from "./states.js";

async function copy(text, confirmation) {
  try {
    await navigator.clipboard.writeText(text);
    toast(confirmation);
  } catch {
    // Plain HTTP and some apps' built-in browsers have no clipboard.
    prompt("Copy this link:", text);
  }
}

export function copyButton(parameters, { compact = false } = {}) {
  const onclick = () => copy(shareLink(parameters), "Link copied");
  return compact
    ? h("button.button.quiet.round", { type: "button", title: "Copy link", "aria-label": "Copy link", onclick }, icon("copy"))
    : h("button.button", { type: "button", onclick }, icon("copy"), "Copy link");
}

// A browser shows a feed as raw XML, so a click copies its address instead.
export function feedButton(name, { named = false } = {}) {
  const href = serverLink("feed.atom", { name });
  function onclick(event) {
    if (!isPlainClick(event)) return;
    event.preventDefault();
    copy(href, `The address of ${name}'s feed is copied. Paste it into a feed reader to hear of new fights.`);
  }
  return href && h("a.button", { href, type: "application/atom+xml", onclick }, icon("feed"), named ? `Feed of ${name}` : "Follow by feed");
}

// `wanted` has the arguments of `matchups_csv`. Without our server, the browser puts the sheet's pages together.
export function sheetButton(wanted) {
  const href = serverLink("matchups.csv", wanted);
  const label = [icon("download"), "Download CSV"];
  if (href) return h("a.button", { href, type: "text/csv", rel: "nofollow" }, label);

  async function onclick() {
    if (button.hasAttribute("aria-busy")) return;
    button.setAttribute("aria-busy", true);
    try {
      const pages = [];
      for (let after = ""; after !== null; after = pages.at(-1).after) {
        pages.push(await rpc("matchups_csv", { ...wanted, site: location.origin + location.pathname, after }));
      }
      const file = new Blob(pages.map(({ csv }) => csv), { type: "text/csv" });
      h("a", { href: URL.createObjectURL(file), download: `fights-${wanted.player ?? wanted.streamer}.csv` }).click();
    } catch (error) {
      toast(explain(error));
    } finally {
      button.removeAttribute("aria-busy");
    }
  }
  const button = h("button.button", { type: "button", onclick }, label);
  return button;
}
