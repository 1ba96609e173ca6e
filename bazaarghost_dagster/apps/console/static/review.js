// Work the review queue by keyboard. A verdict moves on at once, and is saved in the background, in order.

const plates = [...document.querySelectorAll("#queue .plate")];
const more = document.getElementById("more");
const decided = []; // the latest last
let current, saving = Promise.resolve(), unsaved = 0;

// With no plate, go to the link below them.
function goTo(plate, { focus = true } = {}) {
  current?.removeAttribute("aria-current");
  current = plate;
  plate?.setAttribute("aria-current", "true");
  if (!focus) return;
  (plate ?? more)?.focus({ preventScroll: true });
  (plate ?? more)?.scrollIntoView({ block: "center" });
}

function tell(plate, text, isError = false) {
  Object.assign(plate.querySelector(".outcome"), { textContent: text, className: isError ? "outcome bad" : "outcome" });
}

function setDecided(plate, isDecided) {
  plate.classList.toggle("decided", isDecided);
  if (decided.includes(plate)) decided.splice(decided.indexOf(plate), 1);
  if (isDecided) decided.push(plate);
}

// Returns what went wrong, if anything.
async function post(url, fields) {
  try {
    const reply = await fetch(url, { method: "POST", body: fields });
    const notice = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("notice");
    if (!notice) return `The console answered with error ${reply.status}.`;
    return notice.classList.contains("bad") ? notice.textContent : null;
  } catch {
    return "The console does not answer.";
  }
}

function submit(plate, form) {
  const fields = new URLSearchParams(new FormData(form));
  fields.set("back", "/accuracy/answer");
  fields.delete("page_id"); // or a verdict given again after an undo would pass for a double click
  const verdict = fields.get("verdict");
  const isVerdict = verdict !== null;
  setDecided(plate, isVerdict);
  tell(plate, { right: "Right", corrected: `Corrected to ${fields.get("name")}`, removed: "Removed" }[verdict] ?? "");
  goTo(isVerdict ? plates.slice(plates.indexOf(plate)).find((each) => !decided.includes(each)) : plate);
  unsaved += 1;
  saving = saving.then(async () => {
    const problem = await post(form.action, fields);
    unsaved -= 1;
    if (!problem) return;
    // The cursor stays, since the next key is meant for the plate that it is on.
    setDecided(plate, !isVerdict);
    tell(plate, `Not saved. ${problem}`, true);
    Object.assign(document.getElementById("refusal"), { hidden: false, textContent: `A verdict was not saved. ${problem}` });
  });
}

const choose = (verdict) => current && !decided.includes(current) && current.querySelector(`form.${verdict}`).requestSubmit();

async function undo() {
  if (decided.length) return decided.at(-1).querySelector("form.undo").requestSubmit();
  await saving;
  document.querySelector("#latest form")?.requestSubmit();
}

const place = () => (current ? plates.indexOf(current) : plates.length);
const KEYS = {
  r: () => choose("right"),
  x: () => choose("removed"),
  c: () => current?.querySelector("input[name=name]").select(),
  u: undo,
  arrowdown: () => goTo(plates[place() + 1]),
  arrowup: () => goTo(plates[Math.max(0, place() - 1)]),
};

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input")) return void (event.key === "Escape" && goTo(current));
  const act = KEYS[event.key.toLowerCase()];
  if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A key that is held down must not decide plates that nobody has looked at.
  if (!event.repeat || event.key.startsWith("Arrow")) act();
});

for (const plate of plates) {
  plate.addEventListener("focusin", () => goTo(plate, { focus: false }));
  plate.addEventListener("submit", (event) => (event.preventDefault(), submit(plate, event.target)));
}

more?.addEventListener("click", async (event) => {
  event.preventDefault();
  await saving;
  location.assign(more.href);
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
history.scrollRestoration = "manual";
if (plates.length) goTo(plates[0]);
