"""The chunks and the reports. Reading a page changes nothing."""

from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.console.framing import PAGE_SIZE, Pages, Values, listing_of, services
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog.added import vod_id_of
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import (
    ops_views,
    reports,
    steering,
    waiting_work,
)
from bazaarghost_dagster.stores.lake.plates import plates_by_id
from sfot.errors import SfotError
from sfot.media.address import parse_source


def routes(pages: Pages) -> list[Route]:
    def open_service(request: Request) -> Response:
        if url := services(pages.home, request).get(request.path_params["name"]):
            return RedirectResponse(url)
        raise HTTPException(404, "`bazaarghost up` has not started that here.")

    return [
        Route("/open/{name}", open_service),
        pages.route("/chunks", "chunks.html", _chunks),
        pages.route("/reports", "reports.html", _reports),
    ]


def _chunks(stores: Stores, request: Request) -> Values:
    text = request.query_params.get("q", "").strip()
    found = ops_views.chunks_found(stores.control, text, _ids_named(stores, text))
    listing = listing_of(request, ops_views.count_chunks(stores.control, found), "scanned", q=text)
    rows = ops_views.list_chunks(stores.control, found, listing["shown"], listing["first"], PAGE_SIZE)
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
