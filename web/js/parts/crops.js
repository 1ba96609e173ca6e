// The nameplate as it appeared in the video, where the operator publishes it.
import { rpc } from "../api.js";
import { h } from "../dom.js";

const MOST_A_CALL = 100;
let waiting = [];

// The crops asked for while a list is built are fetched together.
export function crop(matchup) {
  if (!matchup.has_crop) return null;
  const frame = h("span.crop");
  if (waiting.push({ id: matchup.id, frame }) === 1) queueMicrotask(fetchWaiting);
  return frame;
}

async function fetchWaiting() {
  const wanted = waiting;
  waiting = [];
  while (wanted.length) {
    const batch = wanted.splice(0, MOST_A_CALL);
    const rows = await rpc("matchup_crops", { ids: batch.map(({ id }) => id).join() }).catch(() => []);
    for (const { id, frame } of batch) {
      const row = rows.find((candidate) => candidate.id === id);
      if (row) frame.append(h("img", { src: `data:image/jpeg;base64,${row.jpeg}`, alt: "The nameplate in the video" }));
      else frame.remove();
    }
  }
}
