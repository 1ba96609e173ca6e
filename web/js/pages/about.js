import { config } from "../config.js";
import { fill, h } from "../dom.js";

export async function aboutPage() {
  const content = document.getElementById("about").content.cloneNode(true);
  if (config.contact) {
    const href = /^https?:/.test(config.contact) ? config.contact : `mailto:${config.contact}`;
    fill(content.querySelector("[data-contact]"), "For anything else, write to ", h("a", { href }, config.contact), ".");
  }
  return { title: "How it works", content };
}
