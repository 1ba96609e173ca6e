// Put what was typed back into the form that was refused. Its hidden fields tell it from others of the same action.

const sent = JSON.parse(document.getElementById("refused").dataset.fields);
const form = [...document.forms].find(
  (each) =>
    each.getAttribute("action") === sent.action &&
    [...each.querySelectorAll("[type=hidden]")].every(({ name, value }) => (sent[name] ?? value) === value),
);

for (const field of form?.querySelectorAll("input:not([type=hidden]), textarea, select") ?? []) {
  if (field.type === "checkbox" || field.type === "radio") field.checked = sent[field.name] === field.value;
  else field.value = sent[field.name] ?? "";
  field.closest("details")?.setAttribute("open", "");
}
