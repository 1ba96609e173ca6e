// "Notify me", and the list of what this browser follows.

import { config, pageLink } from "../config.js";
import { fill, h, icon, toast } from "../dom.js";
import { canPush, follow, followedNames, isFollowed, unfollow } from "../push.js";
import { show } from "./dialog.js";
import { feedButton } from "./sharing.js";
import { explain } from "./states.js";

const FOLLOWABLE = /^[A-Za-z0-9][A-Za-z0-9_.-]{1,31}$/;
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

async function toggle(name, button) {
  if (busy) return;
  busy = true;
  button.setAttribute("aria-busy", true);
  try {
    const wasFollowed = isFollowed(name);
    await (wasFollowed ? unfollow(name) : follow(name));
    toast(wasFollowed ? `No more notifications about ${name}.` : `This browser will tell you when ${name} fights again.`);
  } catch (error) {
    toast(explain(error));
  } finally {
    busy = false;
    button.removeAttribute("aria-busy");
    refresh();
  }
}

// `named` is for a page that offers more than one name.
export function notifyButton(name, { named = false } = {}) {
  if (!FOLLOWABLE.test(name)) return null;
  const onclick = () => (canPush() ? toggle(name, button) : offerOtherWays(name));
  const button = h("button.button", { type: "button", onclick, title: `New fights of ${name}` });
  return kept(button, () => {
    button.classList.toggle("primary", !isFollowed(name));
    fill(button, icon("bell"), isFollowed(name) ? "Stop notifying" : "Notify me", named && ` of ${name}`);
  });
}

export function followingList() {
  const list = h("section.chips", { "aria-label": "Followed in this browser" });
  const chip = (name) =>
    h(
      "span.chip.followed",
      h("a.name", { href: pageLink({ q: name }) }, name),
      h("button", { type: "button", "aria-label": `Stop following ${name}`, onclick: (event) => toggle(name, event.currentTarget) }, icon("close")),
    );
  return kept(list, () => {
    list.hidden = !followedNames().length;
    fill(list, h("span.muted", "This browser follows"), followedNames().map(chip));
  });
}

function offerOtherWays(name) {
  const isApple = /iPhone|iPad/.test(navigator.userAgent) || (navigator.platform === "MacIntel" && navigator.maxTouchPoints > 1);
  const dialog = show(
    "This browser can't notify you",
    h(
      "p",
      isApple
        ? "On an iPhone or iPad, tap Share, then “Add to Home Screen”. Open Bazaar Ghost from there, and tap “Notify me” again."
        : "It has no notifications here. Open this page in Chrome, Firefox, Edge or Safari, outside a private window.",
    ),
    config.discord && h("p", "Or add our bot to a Discord server, and send it ", h("code", `/notify ${name}`), "."),
    h(
      "div.buttons",
      config.discord && h("a.button", { href: config.discord, target: "_blank", rel: "noopener" }, "Get the Discord bot"),
      feedButton(name),
      h("button.button.quiet", { type: "button", onclick: () => dialog.close() }, "Close"),
    ),
  );
}
