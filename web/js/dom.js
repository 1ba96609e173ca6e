// Everything on the site is built here, from text nodes and attributes: nothing is ever parsed as markup.

const SVG = "http://www.w3.org/2000/svg";

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// h("a.button.quiet", { href, onclick }, "text", otherNode). The attributes are optional; empty children are skipped.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== null && value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  element.append(...present(rest));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

// Words for screen readers only.
export const unseen = (text) => h("span.unseen", text);

export const isPlainClick = (event) =>
  event.button === 0 && !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

const toastElement = document.getElementById("toast");
let toastTimer;

// All that is outside an open dialog lies behind it, and is hidden from screen readers.
export function keepToastInFront() {
  const front = document.querySelector("dialog[open]") ?? document.body;
  if (toastElement.parentNode !== front) front.append(toastElement);
}

export function toast(text) {
  keepToastInFront();
  toastElement.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toastElement.replaceChildren(), 5000);
}
