// Keep the page current without disturbing focus, typing or scrolling. Everything else works without scripts.

const LIVE_PARTS = ["main", "tabs", "as-of"];
const TIMEOUT_MS = 30_000;
// A page left open rests at least this many times as long as it took, so it never takes much of the machine.
const REST_FACTOR = 20;

// Make `old` like `fresh`, touching only what differs.
function patch(old, fresh) {
  if (old.open) fresh.open = true;
  if (old.isEqualNode(fresh)) return;
  const alike = old.nodeName === fresh.nodeName && old.id === fresh.id;
  if (!alike || old.nodeType !== Node.ELEMENT_NODE) return old.replaceWith(fresh);
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  if (olds.length === freshes.length) olds.forEach((child, index) => patch(child, freshes[index]));
  // A form that is being filled in waits for its turn.
  else if (!isBeingEdited(old)) old.replaceChildren(...freshes);
}

const isBeingEdited = (element) =>
  [...element.querySelectorAll("input:not([type=hidden]), textarea")].some((field) => field.value !== field.defaultValue);

async function refresh() {
  const stale = document.getElementById("stale");
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const id of LIVE_PARTS) patch(document.getElementById(id), page.getElementById(id));
    document.querySelector("#notice[data-fleeting]")?.remove();
    document.title = page.title;
    stale.hidden = true;
  } catch {
    stale.hidden = false;
  }
}

for (let seconds, tookMs = 0; (seconds = Number(document.getElementById("main").dataset.refreshSeconds)); ) {
  // A tab in the background still shows its count of problems, at a slower pace.
  await new Promise((resume) => {
    const waiting = new AbortController();
    const end = () => (waiting.abort(), resume());
    setTimeout(end, Math.max((document.hidden ? 60 : seconds) * 1000, Math.min(REST_FACTOR * tookMs, 60_000)));
    document.addEventListener("visibilitychange", () => document.hidden || end(), { signal: waiting.signal });
  });
  const began = performance.now();
  await refresh();
  tookMs = performance.now() - began;
}
