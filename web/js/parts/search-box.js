// The name field, with suggestions as an ARIA combobox.
import { rpc } from "../api.js";
import { pageLink } from "../config.js";
import { fill, h, icon } from "../dom.js";
import { go } from "../router.js";
import { counted } from "../wording.js";

const PAUSE_MS = 140;
let boxes = 0;

export function searchBox(value) {
  const id = `suggestions-${++boxes}`;
  let names = [];
  let active = -1;
  let pending;

  const list = h("ul.suggestions", {
    id,
    role: "listbox",
    "aria-label": "Suggested names",
    hidden: true,
    // Keeps the focus in the field, whose losing it would close the list before the click lands.
    onmousedown: (event) => event.preventDefault(),
  });
  const input = h("input", {
    type: "search",
    name: "q",
    value,
    maxlength: 64,
    required: true,
    placeholder: "Your in-game name",
    autocomplete: "off",
    autocapitalize: "none",
    autocorrect: "off",
    spellcheck: "false",
    enterkeyhint: "search",
    role: "combobox",
    "aria-label": "Your in-game name",
    "aria-autocomplete": "list",
    "aria-controls": id,
    "aria-expanded": "false",
    oninput: suggestSoon,
    onkeydown: steer,
    onblur: close,
  });

  function suggestSoon() {
    clearTimeout(pending);
    highlight(-1);
    const query = input.value;
    if (query.trim().length < 2) return close();
    const mine = (pending = setTimeout(async () => {
      // Suggestions are a convenience: if they fail, the search itself will say why.
      const found = await rpc("suggest_names", { query, page_size: 6 }).catch(() => []);
      if (pending === mine) offer(found);
    }, PAUSE_MS));
  }

  function offer(found) {
    // An answer can arrive between the arrow key and Enter.
    const picked = names[active]?.name;
    names = found;
    fill(
      list,
      names.map(({ name, match, matchups }, index) =>
        h(
          "li",
          { id: `${id}-${index}`, role: "option", onclick: () => search(choice(index)) },
          h("span.name", match === "covered" ? `${name}…` : name),
          h("span.muted", counted(matchups, "fight")),
        ),
      ),
    );
    list.hidden = !names.length;
    input.setAttribute("aria-expanded", names.length > 0);
    highlight(names.findIndex(({ name }) => name === picked));
  }

  function close() {
    clearTimeout(pending);
    pending = null;
    offer([]);
  }

  function highlight(index) {
    active = index;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${id}-${index}`);
  }

  function steer(event) {
    if (!names.length || event.isComposing) return;
    if (event.key === "ArrowDown") highlight((active + 1) % names.length);
    else if (event.key === "ArrowUp") highlight((active <= 0 ? names.length : active) - 1);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  }

  const choice = (index) => names[index]?.name ?? input.value.trim();

  function search(q) {
    close();
    if (q) go(pageLink({ q }));
  }

  function submit(event) {
    event.preventDefault();
    search(choice(active));
  }

  return h(
    "form.search-box",
    { role: "search", onsubmit: submit },
    input,
    h("button.button.primary", { type: "submit", "aria-label": "Search" }, icon("search"), h("span", "Search")),
    list,
  );
}
