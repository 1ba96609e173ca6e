import { nameLink } from "../config.js";
import { h, unseen } from "../dom.js";
import { noun, number } from "../wording.js";

// Rows of `suggest_names`, as links to the players' pages.
export const nameChips = (label, names) =>
  h(
    "nav.chips",
    { "aria-label": label },
    h("span.muted", { "aria-hidden": "true" }, label),
    names.map(({ name, match, matchups }) =>
      h(
        "a.chip",
        { href: nameLink(name, match === "covered") },
        h("span.name", match === "covered" ? `${name}…` : name),
        " ",
        h("span.muted", number(matchups), unseen(` ${noun(matchups, "fight")}`)),
      ),
    ),
  );
