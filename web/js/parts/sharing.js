import { feedLink, shareLink } from "../config.js";
import { h, icon, isPlainClick, toast } from "../dom.js";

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
  const href = feedLink(name);
  function onclick(event) {
    if (!isPlainClick(event)) return;
    event.preventDefault();
    copy(href, `The address of ${name}'s feed is copied. Paste it into a feed reader to hear of new fights.`);
  }
  return href && h("a.button", { href, type: "application/atom+xml", onclick }, icon("feed"), named ? `Feed of ${name}` : "Follow by feed");
}
