// Loading, empty and failed.
import { ApiError } from "../api.js";
import { h, unseen } from "../dom.js";

export const skeleton = (rows = 4) =>
  h("div.skeleton", { role: "status" }, unseen("Loading"), Array.from({ length: rows }, () => h("div")));

export const loading = () => h("div.column.page", skeleton());

export const emptyState = (heading, ...content) =>
  h("div.empty", h("img", { src: "art/ghost-puzzled.svg", alt: "", width: 132, height: 132 }), heading, content);

export function explain(error) {
  if (error instanceof ApiError) return error.message;
  reportError(error);
  return "Something went wrong on this page.";
}

export function failure(error, retry, level = "h2") {
  return emptyState(
    h(level, error.refused ? "We can't search for that" : "The lantern went out"),
    h("p", { role: "alert" }, explain(error)),
    error.refused
      ? h("a.button", { href: "?" }, "Start again")
      : h("button.button.primary", { type: "button", onclick: () => retry() }, "Try again"),
  );
}

export const failurePage = (error, retry) => ({
  title: "Something went wrong",
  content: h("div.column.page", failure(error, retry, "h1")),
});

export const missingPage = (title, reason, way = h("a.button.primary", { href: "?" }, "See the latest fights")) => ({
  title,
  content: h("div.column.page", emptyState(h("h1", title), h("p", reason), way)),
});
