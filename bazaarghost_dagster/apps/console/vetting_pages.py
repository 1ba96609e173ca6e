"""The queue of streamers who wait to be vetted."""

from starlette.requests import Request
from starlette.routing import Route

from bazaarghost_dagster.apps.console.framing import PAGE_SIZE, Pages, Values, listing_of
from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.pipeline.catalog.saved_previews import saved_preview
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import steering
from bazaarghost_dagster.stores.control.streamers import StreamerState
from sfot.samples import Verdict

_ALL, _NOT_PREVIEWED = "all", "not previewed"


def routes(pages: Pages) -> list[Route]:
    return [pages.route("/vetting", "vetting.html", _queue)]


def _queue(stores: Stores, request: Request) -> Values:
    waiting = vetting.queue(stores.control)
    lists: dict[str, list[StreamerState]] = {_ALL: waiting} | {
        name: [] for name in (*map(str, Verdict), _NOT_PREVIEWED)
    }
    for each in waiting:
        lists[each.verdict or _NOT_PREVIEWED].append(each)
    listing = listing_of(request, {name: len(rows) for name, rows in lists.items()}, _ALL)
    rows = lists[listing["shown"]][listing["first"] :][:PAGE_SIZE]
    recommended = list(filter(vetting.is_recommended, waiting))
    # Whoever opens one verdict's list and presses its button means that list.
    ticked = [row for row in rows if vetting.is_recommended(row) or (listing["shown"] != _ALL and not row.unvetted_at)]
    return listing | {
        "rows": rows,
        "previews": {row.streamer_id: saved_preview(stores.home, row.streamer_id) for row in rows if row.eligible_vods},
        "ticked": {row.streamer_id for row in ticked},
        "recommended": len(recommended),
        "recommended_bytes": sum(each.download_bytes or 0 for each in recommended),
        "is_paused": steering.is_paused(stores.control),
        "problems_of_previews": [each.preview_problem for each in waiting if each.preview_problem],
    }
