import { rpc } from "../api.js";
import { fill, h } from "../dom.js";
import { stats } from "../parts/badges.js";
import { followingList } from "../parts/following.js";
import { matchupCard } from "../parts/matchup-card.js";
import { searchBox } from "../parts/search-box.js";
import { emptyState, failure, skeleton } from "../parts/states.js";
import { streamerCard } from "../parts/streamer-card.js";
import { savedPlace } from "../router.js";
import { ago, noun, number } from "../wording.js";

export async function homePage() {
  const below = h("div.column.page.home");

  async function load() {
    fill(below, skeleton());
    try {
      const [totals, live, latest] = await Promise.all([
        rpc("site_totals"),
        rpc("list_streamers", { live_only: true, page_size: 24 }),
        rpc("latest_matchups", { page_size: 10 }),
      ]);
      fill(below, totalsSection(totals), followingList(), liveSection(live), latestSection(latest));
    } catch (error) {
      fill(below, failure(error, load));
    }
  }

  // The search box waits for nothing, unless there is a scroll position to go back to.
  const loaded = load();
  if (savedPlace()) await loaded;
  return { content: [hero(), below] };
}

const hero = () =>
  h(
    "section.hero",
    h(
      "div.column",
      h(
        "div",
        h("h1", "Watch your ", h("em", "ghost"), " fight"),
        h("p", "Your board in The Bazaar fights on without you. Find the moment it turned up on someone's stream."),
        searchBox(""),
      ),
      h("img.mascot", { src: "art/ghost.svg", alt: "", width: 280, height: 280 }),
    ),
  );

function totalsSection(totals) {
  if (!totals.matchups) return null;
  const entry = (count, word) => [number(count), noun(count, word)];
  return h(
    "section.totals",
    { "aria-label": "Totals" },
    stats([entry(totals.matchups, "fight"), entry(totals.names, "name"), entry(totals.streamers, "streamer"), entry(totals.vods, "video")]),
    h("p.muted", `Counting only videos that can still be watched. Updated ${ago(totals.published_at)}.`),
  );
}

const liveSection = (streamers) =>
  streamers.length > 0 &&
  h(
    "section",
    h("div.section-head", h("h2", "Being indexed live"), h("a", { href: "?page=streamers" }, "All streamers")),
    h("ul.streamers", streamers.map(streamerCard)),
  );

const latestSection = (matchups) =>
  matchups.length
    ? h("section", h("div.section-head", h("h2", "Latest fights")), h("ul.list", matchups.map((each) => matchupCard(each))))
    : emptyState(h("h2", "No ghosts yet"), h("p", "Fights appear here as soon as the first stream has been scanned."));
