// What visitors can tell the operator.
import { rpc } from "../api.js";
import { h, icon, toast } from "../dom.js";
import { nameOf } from "../wording.js";
import { ask, textField } from "./dialog.js";
import { explain } from "./states.js";

export function wrongNameButton(matchup) {
  // A masked name was hidden on purpose.
  if (matchup.state === "masked") return null;
  return h("button.button.quiet", { type: "button", onclick: () => askForName(matchup) }, icon("flag"), "Report a wrong name");
}

const askForName = (matchup) =>
  ask({
    title: "Report a wrong name",
    lead: ["We have this ghost as ", h("strong", nameOf(matchup)), matchup.state === "partial" ? ". If that is the whole name, send it as it is." : ". Only your suggestion is sent."],
    fields: textField("The name in the video", { name: "name", value: matchup.name, maxlength: 32 }),
    send: ({ name }) => rpc("report_wrong_name", { id: matchup.id, suggested_name: name }),
    thanks: "Thank you. We'll compare it with the video, and correct the name if it is wrong.",
  });

export function wrongResultButton(matchup) {
  const title = matchup.winner ? "Report a wrong result" : "Report the result";
  const choice = (value, label) =>
    h("label", h("input", { type: "radio", name: "winner", value, required: true, checked: Boolean(matchup.winner) && matchup.winner !== value }), label);
  const onclick = () =>
    ask({
      title,
      lead: "Who won, in the video? Only your answer is sent.",
      fields: h("fieldset.choices", { "aria-label": "The winner" }, choice("ghost", "The ghost"), choice("streamer", "The streamer")),
      send: ({ winner }) => rpc("report_wrong_result", { id: matchup.id, winner }),
      thanks: "Thank you. We'll compare it with the video, and correct the result if it is wrong.",
    });
  return h("button.button.quiet", { type: "button", onclick }, icon("flag"), title);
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
