// What visitors can tell the operator.
import { rpc } from "../api.js";
import { h, icon, toast } from "../dom.js";
import { nameOf } from "../wording.js";
import { explain } from "./states.js";

export function wrongNameButton(matchup) {
  // A masked name was hidden on purpose.
  if (matchup.state === "masked") return null;
  return h("button.button.quiet", { type: "button", onclick: () => askForName(matchup) }, icon("flag"), "Report a wrong name");
}

function askForName(matchup) {
  const problem = h("p.problem", { id: "report-problem", role: "alert" });
  const input = h("input", {
    value: matchup.name,
    required: true,
    maxlength: 32,
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
    "aria-describedby": "report-problem",
  });

  async function send(event) {
    event.preventDefault();
    try {
      await rpc("report_wrong_name", { id: matchup.id, suggested_name: input.value });
      dialog.close();
      toast("Thank you. We'll compare it with the video, and correct the name if it is wrong.");
    } catch (error) {
      problem.textContent = explain(error);
    }
  }

  const dialog = h(
    "dialog.card",
    { "aria-labelledby": "report-title", onclose: () => dialog.remove() },
    h(
      "form",
      { onsubmit: send },
      h("h2", { id: "report-title" }, "Report a wrong name"),
      h("p.muted", "We have this ghost as ", h("strong", nameOf(matchup)), ". Only your suggestion is sent."),
      h("label", "The name in the video", input),
      problem,
      h(
        "div.buttons",
        h("button.button.primary", { type: "submit" }, "Send report"),
        h("button.button.quiet", { type: "button", onclick: () => dialog.close() }, "Cancel"),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  input.select();
}

export function staleVideoButton(vodId) {
  async function onclick() {
    try {
      await rpc("report_stale_video", { vod_id: vodId });
      toast("Thank you. We'll check that video, and drop it if it has gone.");
    } catch (error) {
      toast(explain(error));
    }
  }
  return h("button.button.quiet", { type: "button", onclick }, icon("warning"), "Video won't play");
}
