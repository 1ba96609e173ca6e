"""How well the scans read real streams: the share of fights found, the review queues, and the held names."""

from typing import get_args

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Route

from bazaarghost_dagster.apps.console.charts import day_chart
from bazaarghost_dagster.apps.console.framing import PAGE_SIZE, Pages, Values, listing_of
from bazaarghost_dagster.pipeline.health.accuracy import latest_found_fights
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import held_names, vods
from bazaarghost_dagster.stores.control.reviews import Queue
from bazaarghost_dagster.stores.lake import accuracy, reviews
from bazaarghost_dagster.stores.lake.plates import held_plates

PLATES_A_PAGE = 20
_VERDICTS_LISTED = 20
_CROPS_A_NAME = 8


def routes(pages: Pages) -> list[Route]:
    return [
        pages.route("/accuracy", "accuracy.html", _accuracy),
        pages.route("/accuracy/held", "accuracy_held.html", _held),
        pages.route("/accuracy/review/{queue}", "accuracy_review.html", _review),
        # The queue's script has its forms answered here, which spares drawing the next plates for each verdict.
        pages.route("/accuracy/answer", "accuracy_answer.html", lambda *_: {}),
    ]


def _accuracy(stores: Stores, request: Request) -> Values:
    streamer_id = request.query_params.get("streamer")
    figures, summed_at = latest_found_fights(stores)
    theirs = accuracy.found_fights(stores, vods.all_ids(stores.control, streamer_id)) if streamer_id else figures
    everyone, days = figures.by_streamer, list(map(vars, theirs.by_day))
    chosen = next((each for each in theirs.by_streamer if streamer_id), None)
    if streamer_id and not chosen:
        raise HTTPException(404, "The clock has shown no fight of this streamer.")
    listing = listing_of(request, {"streamers": len(everyone)}, "streamers")
    return listing | {
        "overall": figures.overall,
        "summed_at": summed_at,
        "names": accuracy.exact_names(stores),
        "fights": sum(each.fights for each in everyone),
        "found": sum(each.found for each in everyone),
        "chosen": chosen,
        "rows": [chosen] if chosen else everyone[listing["first"] :][:PAGE_SIZE],
        "share_chart": day_chart(days, {"share": "Found"}, unit="%", per_unit=0.01),
        "fights_chart": day_chart(days, {"found": "Found", "unseen": "Unseen"}, stacked=True),
        "held_count": len(held_names.listed(stores.control, undecided_only=True)),
    }


def _held(stores: Stores, request: Request) -> Values:
    found = held_names.listed(stores.control)
    lists = {
        label: [each for each in found if each.decision == decision]
        for label, decision in (("undecided", None), ("kept out", "kept_out"), ("released", "released"))
    }
    listing = listing_of(request, {label: len(rows) for label, rows in lists.items()}, "undecided")
    rows = lists[listing["shown"]][listing["first"] :][:PAGE_SIZE]
    return listing | {"rows": list(zip(rows, held_plates(stores, rows, _CROPS_A_NAME), strict=True))}


def _review(stores: Stores, request: Request) -> Values:
    if (queue := request.path_params["queue"]) not in get_args(Queue):
        raise HTTPException(404, "There is no such queue.")
    return {
        "queue": queue,
        "readings": reviews.readings(stores, reviews.next_in(stores, queue, PLATES_A_PAGE)),
        "latest": [each for each in reviews.reviewed(stores, _VERDICTS_LISTED) if not each.is_hidden],
        "names": accuracy.exact_names(stores),
    }
