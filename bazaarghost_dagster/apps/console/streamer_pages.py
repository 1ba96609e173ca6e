"""The lists of streamers, and the page of one."""

from datetime import UTC, datetime
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.console.charts import day_chart
from bazaarghost_dagster.apps.console.framing import PAGE_SIZE, Pages, Values, listing_of
from bazaarghost_dagster.base.records import DEFAULT_TITLE_FILTER
from bazaarghost_dagster.pipeline.catalog.saved_previews import Preview, saved_preview, standing_proposal
from bazaarghost_dagster.pipeline.catalog.vetting import followed_links
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import (
    no_skipping,
    ops_views,
    steering,
    streamers,
    vods,
    waiting_work,
)
from bazaarghost_dagster.stores.lake.plates import latest_plates
from sfot.profiles import in_force


def routes(pages: Pages) -> list[Route]:
    def contact_sheet(request: Request) -> Response:
        with open_stores(pages.home) as stores:
            streamer = _named_streamer(stores, request)
            if not streamer.hidden_at and (sheet := _sheet_of(saved_preview(pages.home, streamer.streamer_id))):
                return FileResponse(sheet)
        raise HTTPException(404, "This streamer has no contact sheet.")

    return [
        pages.route("/streamers", "streamers.html", _streamers),
        pages.route("/streamers/{streamer_id}", "streamer.html", _streamer),
        Route("/streamers/{streamer_id}/sheet", contact_sheet),
    ]


def _streamers(stores: Stores, request: Request) -> Values:
    everyone = streamers.find(stores.control)
    lists = {"vetted": [s for s in everyone if s.vetted_at], "unvetted": [s for s in everyone if not s.vetted_at]}
    listing = listing_of(request, {name: len(rows) for name, rows in lists.items()}, "unvetted")
    rows = lists[listing["shown"]][listing["first"] :][:PAGE_SIZE]
    ids = [row.streamer_id for row in rows]
    health = {each.streamer_id: each for each in ops_views.streamer_health(stores.control, ids)}
    results = {each.streamer_id: each for each in ops_views.known_results(stores.control, ids)}
    return listing | {"rows": rows, "health": health, "results": results}


def _streamer(stores: Stores, request: Request) -> Values:
    streamer = _named_streamer(stores, request)
    control, streamer_id = stores.control, streamer.streamer_id
    # Asked before the result is read, so that a preview which ends in between is not missed.
    asked = waiting_work.find(control, "preview", streamer_id)
    preview = saved_preview(stores.home, streamer_id)
    sheet, stored = _sheet_of(preview), streamers.profile_of(control, streamer_id)
    profile_today = in_force(stored, datetime.now(UTC).date())
    return {
        "streamer": streamer,
        "health": next(iter(ops_views.streamer_health(control, [streamer_id])), None),
        "results": next(iter(ops_views.known_results(control, [streamer_id])), None),
        "steering": steering.of(control, streamer_id),
        "default_max_age": steering.default_max_age(control),
        "default_titles": DEFAULT_TITLE_FILTER,
        "lists": followed_links(control, streamer_id),
        "periods": stored.pop("periods", []),
        "profile": stored,
        "profile_today": profile_today,
        "is_scanned": bool(vods.scanned_ids(control, streamer_ids=[streamer_id])),
        "is_skipping_off": no_skipping.is_off(control, streamer_id),
        "chart": day_chart(ops_views.matchups_per_day(control, streamer_id), {"matchups": "Matchups"}, stacked=True),
        "plates": latest_plates(stores, ops_views.latest_vods_with_matchups(control, streamer_id), 12),
        "preview": preview,
        "proposal": standing_proposal(stores, streamer),
        "sheet_version": sheet and sheet.stat().st_mtime,
        "has_new_profile": preview and preview.profile and preview.profile != profile_today,
        "is_previewing": asked and asked.not_before,
        "preview_failure": _failure_to_tell(streamer, asked),
    }


def _failure_to_tell(streamer: streamers.StreamerState, asked: waiting_work.Work | None) -> str | None:
    """Not one that a later verdict has overtaken, or that is the verdict's own reason."""
    is_latest = asked and not (streamer.previewed_at and streamer.previewed_at > asked.requested_at)
    return (asked.problem if asked and is_latest else None) or streamer.preview_problem


def _named_streamer(stores: Stores, request: Request) -> streamers.StreamerState:
    if found := streamers.find(stores.control, ids=[request.path_params["streamer_id"]]):
        return found[0]
    raise HTTPException(404, "There is no such streamer.")


def _sheet_of(preview: Preview | None) -> Path | None:
    return sheet if preview and (sheet := Path(preview.contact_sheet or "")).is_file() else None
