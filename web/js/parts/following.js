// "Notify me", and the list of what this browser follows.

import { config, pageLink } from "../config.js";
import { fill, h, icon, toast } from "../dom.js";
import { canPush, follow, followedNames, isFollowed, unfollow } from "../push.js";
import { listed } from "../wording.js";
import { show } from "./dialog.js";
import { feedButton } from "./sharing.js";
import { explain } from "./states.js";

export const isName = (text) => /^[A-Za-z0-9][A-Za-z0-9_.-]{1,31}$/.test(text);

let busy = false;

addEventListener("storage", () => refresh());

function refresh() {
  for (const element of document.querySelectorAll("[data-following]")) element.dispatchEvent(new Event("refresh"));
}

// Draws now, and again whenever the list changes.
function kept(element, draw) {
  element.dataset.following = "";
  element.addEventListener("refresh", draw);
  draw();
  return element;
}

async function start(names, button) {
  if (busy) return;
  busy = true;
  button.setAttribute("aria-busy", true);
  try {
    await follow(names);
    toast(`This browser will tell you when ${listed(names)} ${names.length > 1 ? "fight" : "fights"} again.`);
  } catch (error) {
    toast(explain(error));
  } finally {
    busy = false;
    button.removeAttribute("aria-busy");
    refresh();
  }
}

async function stop(names) {
  try {
    const stopping = unfollow(names);
    refresh();
    const later = `Stopped following ${listed(names)}. The site can't be told just now, so more may arrive until it is. This browser keeps trying.`;
    toast((await stopping) ? `No more notifications about ${listed(names)}.` : later);
  } catch (error) {
    toast(explain(error));
  }
}

// One button for all of a player's names. `named` is for a page that offers more than one button.
export function notifyButton(offered, { named = false } = {}) {
  const names = offered.filter(isName);
  if (!names.length) return null;
  const isOn = () => names.every(isFollowed);
  function onclick(tap) {
    // The button changes at once, so a double tap would undo itself.
    if (tap.detail > 1) return;
    if (!canPush()) offerOtherWays(names);
    else if (isOn()) stop(names);
    else start(names, button);
  }
  const button = h("button.button", { type: "button", onclick, title: `New fights of ${listed(names)}` });
  return kept(button, () => {
    button.classList.toggle("primary", !isOn());
    fill(button, icon("bell"), isOn() ? "Stop notifying" : "Notify me", named && ` of ${listed(names)}`);
  });
}

export function followingList() {
  const list = h("section.chips", { "aria-label": "Followed in this browser" });
  const chip = (name) =>
    h(
      "span.chip.removable",
      h("a.name", { href: pageLink({ q: name }) }, name),
      h("button.remove", { type: "button", "aria-label": `Stop following ${name}`, onclick: (tap) => tap.detail < 2 && stop([name]) }, icon("close")),
    );
  return kept(list, () => {
    list.hidden = !followedNames().length;
    fill(list, h("span.muted", "This browser follows"), followedNames().map(chip));
  });
}

function offerOtherWays(names) {
  const isApple = /iPhone|iPad/.test(navigator.userAgent) || (navigator.platform === "MacIntel" && navigator.maxTouchPoints > 1);
  const dialog = show(
    "This browser can't notify you",
    h(
      "p",
      isApple
        ? "On an iPhone or iPad, tap Share, then “Add to Home Screen”. Open Bazaar Ghost from there, and tap “Notify me” again."
        : "It has no notifications here. Open this page in Chrome, Firefox, Edge or Safari, outside a private window.",
    ),
    config.discord && h("p", "Or add our bot to a Discord server, and send it ", names.map((name, index) => [index > 0 && " and ", h("code", `/notify ${name}`)]), "."),
    h(
      "div.buttons",
      config.discord && h("a.button", { href: config.discord, target: "_blank", rel: "noopener" }, "Get the Discord bot"),
      names.map((name) => feedButton(name, { named: names.length > 1 })),
      h("button.button.quiet", { type: "button", onclick: () => dialog.close() }, "Close"),
    ),
  );
}
