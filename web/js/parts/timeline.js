// A video's matchups along its length.
import { h } from "../dom.js";
import { clock, nameOf } from "../wording.js";

const lengthOf = (vod) => Math.max(vod.duration ?? 0, (vod.times.at(-1) ?? 0) + 1);
const place = (time, vod) => `${(time / lengthOf(vod)) * 100}%`;

export const miniTimeline = (vod) =>
  h("span.track.mini", { "aria-hidden": "true" }, vod.times.map((time) => h("i", { "--at": place(time, vod) })));

// Marks can be a pixel apart, so the pointer picks the nearest. Keyboards and screen readers use Previous and Next.
export function timeline(vod, matchups, choose) {
  const marks = matchups.map(({ time, rank }) => h("i", { "--at": place(time, vod), "data-rank": rank }));
  const hint = h("span.hint");
  const track = h("div.track", marks);

  function nearest(event) {
    const { left, width } = track.getBoundingClientRect();
    const time = ((event.clientX - left) / width) * lengthOf(vod);
    return matchups.reduce((best, other) => (Math.abs(other.time - time) < Math.abs(best.time - time) ? other : best));
  }

  function describeNearest(event) {
    const matchup = nearest(event);
    hint.textContent = `${nameOf(matchup)} at ${clock(matchup.time)}`;
  }

  const element = h(
    "div.timeline",
    {
      "aria-hidden": "true",
      onclick: (event) => choose(nearest(event)),
      onmousemove: describeNearest,
      onmouseleave: () => hint.replaceChildren(),
    },
    track,
    h("div.scale", h("span", "0:00"), hint, h("span", clock(lengthOf(vod)))),
  );
  const mark = (current) => marks.forEach((each, index) => each.classList.toggle("current", matchups[index] === current));
  return { element, mark };
}
