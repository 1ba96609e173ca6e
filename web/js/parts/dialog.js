// A notice over the page, or a small form.

import { h, keepToastInFront, toast } from "../dom.js";
import { explain } from "./states.js";

// `send` is given the form's values by name, and `thanks` is shown once it has succeeded.
export function ask({ title, lead, fields, submit = "Send report", send, thanks }) {
  const problem = h("p.problem", { id: "report-problem", role: "alert" });

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await send(Object.fromEntries(new FormData(event.target)));
      dialog.close();
      toast(thanks);
    } catch (error) {
      problem.textContent = explain(error);
    }
  }

  const dialog = show(
    title,
    h(
      "form",
      { onsubmit },
      h("p.muted", lead),
      fields,
      problem,
      h(
        "div.buttons",
        h("button.button.primary", { type: "submit" }, submit),
        h("button.button.quiet", { type: "button", onclick: () => dialog.close() }, "Cancel"),
      ),
    ),
  );
  dialog.querySelector("input").select();
}

export function show(title, ...content) {
  function onclose() {
    keepToastInFront();
    dialog.remove();
  }
  const attributes = { "aria-labelledby": "dialog-title", onclose };
  const dialog = h("dialog.card", attributes, h("div", h("h2", { id: "dialog-title" }, title), content));
  document.body.append(dialog);
  dialog.showModal();
  keepToastInFront();
  return dialog;
}

export const textField = (label, attributes) =>
  h(
    "label",
    label,
    h("input", {
      required: true,
      autocomplete: "off",
      autocapitalize: "none",
      spellcheck: "false",
      "aria-describedby": "report-problem",
      ...attributes,
    }),
  );
