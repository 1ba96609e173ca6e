import { pageLink } from "../config.js";
import { h } from "../dom.js";
import { counted } from "../wording.js";
import { avatar, liveBadge } from "./badges.js";

export const streamerCard = ({ id, display_name, avatar_url, live, matchups }) =>
  h(
    "li",
    h(
      "a.card.streamer-card",
      { href: pageLink({ streamer: id }) },
      avatar(display_name, avatar_url),
      h("span.who", h("strong", display_name), " ", h("span.muted", counted(matchups, "fight"))),
      live && liveBadge(),
    ),
  );
