"""The overview, the chunks and the reports. Reading a page changes nothing."""

from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.console.charts import day_chart
from bazaarghost_dagster.apps.console.framing import PAGE_SIZE, Pages, Values, listing_of, services
from bazaarghost_dagster.apps.console.remedies import remedy_for
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog.added import vod_id_of
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer
from bazaarghost_dagster.pipeline.health.figures import matchups_by_streamer, outlook, read_figures
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import (
    incidents,
    ops_views,
    reports,
    steering,
    streamers,
    waiting_work,
)
from bazaarghost_dagster.stores.lake.plates import latest_plates, plates_by_id
from sfot.errors import SfotError
from sfot.media.address import parse_source

_STREAMERS_WITH_PLATES = 6
_PERCENTILES = {"p50_seconds": "p50", "p95_seconds": "p95"}


def routes(pages: Pages) -> list[Route]:
    def open_service(request: Request) -> Response:
        if url := services(pages.home, request).get(request.path_params["name"]):
            return RedirectResponse(url)
        raise HTTPException(404, "`bazaarghost up` has not started that here.")

    return [
        Route("/open/{name}", open_service),
        pages.route("/", "overview.html", _overview),
        pages.route("/chunks", "chunks.html", _chunks),
        pages.route("/reports", "reports.html", _reports),
    ]


def _overview(stores: Stores, _: Request) -> Values:
    control, figures = stores.control, read_figures(stores.home, stores.control)
    outcomes = {"completed": "Completed", "with_gaps": "With gaps", "failed": "Failed"}
    dropped = [each.streamer_id for each in figures.dropped_streamers[:_STREAMERS_WITH_PLATES]]
    vod_ids = [vod_id for each in dropped for vod_id in ops_views.latest_vods_with_matchups(control, each)]
    return vars(figures) | {
        "charts": {
            "completions": day_chart(figures.completions_per_day, outcomes, stacked=True),
            "run_time": day_chart(figures.run_time_per_day, _PERCENTILES, unit="s"),
            "delay": day_chart(figures.search_delay_per_day, _PERCENTILES, unit="min", per_unit=60),
            "load": day_chart(figures.worker_use_per_day, {"mean_load": "Mean", "peak_load": "Peak"}),
            "memory": day_chart(figures.worker_use_per_day, {"mean_rss_mb": "Mean", "peak_rss_mb": "Peak"}, unit="MB"),
        },
        "outlook": outlook(figures),
        "remedy_for": remedy_for,
        "live": streamers.find(control, ids=streamers.live_ids(control)),
        "without_vod": streamers.find(control, ids=streamers.live_without_vod(control)),
        "default_max_age": steering.default_max_age(control),
        "matchup_days": [row["day"] for row in figures.completions_per_day[-ops_views.MATCHUP_DAYS :]],
        "matchups": matchups_by_streamer(figures),
        "plates": latest_plates(stores, vod_ids, 4),
        "resolved": incidents.recently_closed(control),
        "settings": stores.home.settings(OpsSettings),
    }


def _chunks(stores: Stores, request: Request) -> Values:
    text = request.query_params.get("q", "").strip()
    named = _ids_named(stores, text)
    listing = listing_of(request, ops_views.count_chunks(stores.control, text, named), "scanned", q=text)
    rows = ops_views.list_chunks(stores.control, text, named, listing["shown"], listing["first"], PAGE_SIZE)
    return listing | {
        "q": text,
        "rows": rows,
        "backfills": waiting_work.recent_videos(stores.control),
        "is_paused": steering.is_paused(stores.control),
    }


def _ids_named(stores: Stores, text: str) -> list[str]:
    """Of the videos and the streamers that it could be a link to, with or without its `https://`."""
    found = [text]
    with suppress(BadInput):
        found.append(known_streamer(stores.control, text).streamer_id)
    for link in (text, f"https://{text}", f"http://{text}"):
        with suppress(SfotError):
            if (address := parse_source(link)).platform != "file":
                found.append(vod_id_of(stores, address))
    return found


def _reports(stores: Stores, _: Request) -> Values:
    found, requests = (
        reports.oldest(stores.control, kinds, PAGE_SIZE) for kinds in (reports.REPORTS, reports.REQUESTS)
    )
    plates = plates_by_id(stores, {str(each.vod_id) for each in found}, [each.subject for each in found])
    return {"reports": found, "plates": plates, "requests": requests}
