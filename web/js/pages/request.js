// Forms whose answers go to the operator, who decides.

import { rpc } from "../api.js";
import { pageLink } from "../config.js";
import { fill, h } from "../dom.js";
import { textField } from "../parts/dialog.js";
import { explain } from "../parts/states.js";
import { isSameName } from "../wording.js";

const CHANNEL = "Your Twitch login, or a link to your Twitch or YouTube channel";
const PROOF = "How can we tell that it is yours? (optional)";

// By the page's name, which is the request's kind.
export const REQUESTS = new Map(
  Object.entries({
    "remove-name": {
      title: "Remove my name",
      lead: "Your fights are taken out of the search, the feeds and the totals, and stay out of later scans.",
      subject: "Your name in the game",
      note: PROOF,
      other: ["?page=remove-channel", "I am a streamer, and want my channel removed"],
    },
    "remove-channel": {
      title: "Remove my channel",
      lead: "Your videos are taken off this site, and no more of them are scanned.",
      subject: CHANNEL,
      note: PROOF,
    },
    "add-channel": {
      title: "Add my channel",
      lead: "Players can then find their ghosts in your videos. On Twitch, “Store past broadcasts” must be on.",
      subject: CHANNEL,
      note: "Anything we should know? (optional)",
    },
    "missing-fight": {
      title: "A fight is missing here",
      lead: "Pause at the fight. On Twitch, choose “Copy video URL at…” under the cog; on YouTube, Share and “Start at”.",
      subject: "A link to the moment",
      note: "The ghost's name (optional)",
    },
  }),
);

export async function requestPage(parameters) {
  const page = parameters.get("page");
  const { title, lead, subject, note, other } = REQUESTS.get(page);
  const problem = h("p.problem", { id: "report-problem", role: "alert" });
  const send = h("button.button.primary", { type: "submit" }, "Send the request");

  const near = h("div.chips");
  let warnedOf = null;

  // A mistyped name would hide nothing. It is questioned once, as a player may also ask ahead of their first fight.
  async function needsASecondLook(field) {
    fill(near);
    if (page !== "remove-name" || field.value === warnedOf) return false;
    const names = await rpc("suggest_names", { query: field.value, page_size: 5 });
    if (names.some(isSameName)) return false;
    warnedOf = field.value;
    const choose = (name) => {
      field.value = name;
      problem.textContent = "";
      fill(near);
      send.focus();
    };
    const choices = names.filter(({ match }) => match !== "covered");
    const advice = choices.length ? "Choose yours below" : "Check its spelling";
    problem.textContent = `We show no fight under that name. ${advice}, or send again to keep its future fights out.`;
    fill(near, choices.map(({ name }) => h("button.chip", { type: "button", onclick: () => choose(name) }, h("span.name", name))));
    return true;
  }

  async function onsubmit(event) {
    event.preventDefault();
    send.setAttribute("aria-busy", true);
    try {
      if (await needsASecondLook(form.elements.subject)) return;
      await rpc("send_request", { kind: page.replace("-", "_"), ...Object.fromEntries(new FormData(form)) });
      fill(form, h("h2", { tabindex: -1 }, "Thank you"), h("p", "The person who runs this site will look at it. Nothing changes until then."));
      form.firstChild.focus();
    } catch (error) {
      problem.textContent = explain(error);
    } finally {
      send.removeAttribute("aria-busy");
    }
  }

  const form = h(
    "form.card.request",
    { onsubmit },
    textField(subject, { name: "subject", maxlength: 300 }),
    textField(note, { name: "note", maxlength: 300, required: false }),
    problem,
    near,
    h("div.buttons", send),
    other && h("a", { href: other[0] }, other[1]),
  );
  return { title, content: h("div.column.prose", h("h1", title), h("p.lede", lead), form) };
}

export const requestLink = (page) =>
  h("a.button", { href: pageLink({ page }) }, REQUESTS.get(page).title);
