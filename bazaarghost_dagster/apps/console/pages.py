"""The console's pages. Reading one changes nothing."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.console.charts import day_chart
from bazaarghost_dagster.apps.console.forms import Forms
from bazaarghost_dagster.apps.console.remedies import remedy_for
from bazaarghost_dagster.apps.console.rendering import render
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import DEFAULT_TITLE_FILTER
from bazaarghost_dagster.pipeline.catalog.added import vod_id_of
from bazaarghost_dagster.pipeline.catalog.preview import Preview, saved_preview
from bazaarghost_dagster.pipeline.catalog.vetting import followed_links, known_streamer
from bazaarghost_dagster.pipeline.health.figures import matchups_by_streamer, outlook, read_figures
from bazaarghost_dagster.pipeline.health.problems import current_problems
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.platforms.registry import platform_named
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import (
    incidents,
    no_skipping,
    ops_views,
    reports,
    steering,
    streamers,
    vods,
    waiting_work,
)
from bazaarghost_dagster.stores.lake.plates import Plate, latest_plates, plates_by_id
from sfot.errors import SfotError
from sfot.media.address import parse_source
from sfot.profiles import in_force

PAGE_SIZE = 50
_STREAMERS_WITH_PLATES = 6
_PERCENTILES = {"p50_seconds": "p50", "p95_seconds": "p95"}

Values = dict[str, Any]


def page_routes(home: Home, forms: Forms) -> list[Route]:
    def page(path: str, template: str, read: Callable[[Stores, Request], Values]) -> Route:
        def show(request: Request) -> Response:
            query = urlencode({name: value for name, value in request.query_params.items() if name != "notice"})
            with open_stores(home) as stores:
                frame = {
                    "problems": current_problems(stores.control),
                    "reports_open": reports.count(stores.control, reports.REPORTS),
                    "requests_open": reports.count(stores.control, reports.REQUESTS),
                    "token": forms.token,
                    "page_id": secrets.token_hex(8),
                    "services": _services(home, request),
                    "here": f"{request.url.path}?{query}".removesuffix("?"),
                    "notice": forms.take_notice(request),
                    "link_to": partial(_link_to, home),
                }
                return render(template, frame | read(stores, request))

        return Route(path, show)

    def contact_sheet(request: Request) -> Response:
        with open_stores(home) as stores:
            if sheet := _sheet_of(saved_preview(home, _named_streamer(stores, request).streamer_id)):
                return FileResponse(sheet)
        raise HTTPException(404, "This streamer has no contact sheet.")

    def open_service(request: Request) -> Response:
        if url := _services(home, request).get(request.path_params["name"]):
            return RedirectResponse(url)
        raise HTTPException(404, "`bazaarghost up` has not started that here.")

    return [
        Route("/open/{name}", open_service),
        page("/", "overview.html", _overview),
        page("/streamers", "streamers.html", _streamers),
        page("/streamers/{streamer_id}", "streamer.html", _streamer),
        page("/chunks", "chunks.html", _chunks),
        page("/reports", "reports.html", _reports),
        Route("/streamers/{streamer_id}/sheet", contact_sheet),
    ]


def _services(home: Home, request: Request) -> dict[str, str]:
    """Where `up` last put the site and the Dagster UI, on the host by which the console was reached."""
    path = home.path / "ports.json"
    ports = json.loads(path.read_text()) if path.is_file() else {}
    found = {name: str(request.base_url.replace(scheme="http", port=port)) for name, port in ports.items()}
    return found | ({"site": url} if (url := home.settings(SiteSettings).public_url) else {})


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


def _streamers(stores: Stores, request: Request) -> Values:
    everyone = streamers.find(stores.control)
    lists = {"vetted": [s for s in everyone if s.vetted_at], "unvetted": [s for s in everyone if not s.vetted_at]}
    listing = _listing(request, {name: len(rows) for name, rows in lists.items()}, "unvetted")
    health = {each.streamer_id: each for each in ops_views.streamer_health(stores.control)}
    results = {each.streamer_id: each for each in ops_views.known_results(stores.control)}
    rows = lists[listing["shown"]][listing["first"] :][:PAGE_SIZE]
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
        "health": next(iter(ops_views.streamer_health(control, streamer_id)), None),
        "results": next(iter(ops_views.known_results(control, streamer_id)), None),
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
        "previewed_at": sheet and datetime.fromtimestamp(sheet.stat().st_mtime, UTC),
        "has_new_profile": preview and preview.profile and preview.profile != profile_today,
        "is_previewing": asked and asked.not_before,
        "preview_failure": asked and asked.problem,
    }


def _chunks(stores: Stores, request: Request) -> Values:
    text = request.query_params.get("q", "").strip()
    named = _ids_named(stores, text)
    listing = _listing(request, ops_views.count_chunks(stores.control, text, named), "scanned", q=text)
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


def _listing(request: Request, counts: dict[str, int], if_all_empty: str, **query: str) -> Values:
    """Which of a page's lists is shown, from which row, and the links to its neighbouring pages."""
    shown, start = request.query_params.get("show", ""), request.query_params.get("from", "")
    shown = shown if shown in counts else next((name for name in counts if counts[name]), if_all_empty)
    first = int(start) if start.isdecimal() and len(start) < 10 else 0
    paging = {
        label: f"?{urlencode({'show': shown, **query, 'from': row})}"
        for label, row in (("Previous", first - PAGE_SIZE), ("Next", first + PAGE_SIZE))
        if 0 <= row < counts[shown]
    }
    return {"counts": counts, "shown": shown, "first": first, "paging": paging}


def _named_streamer(stores: Stores, request: Request) -> streamers.StreamerState:
    if found := streamers.find(stores.control, ids=[request.path_params["streamer_id"]]):
        return found[0]
    raise HTTPException(404, "There is no such streamer.")


def _sheet_of(preview: Preview | None) -> Path | None:
    return sheet if preview and (sheet := Path(preview.contact_sheet or "")).is_file() else None


def _link_to(home: Home, plate: Plate) -> str | None:
    return platform_named(home, plate.platform).moment_url(plate.source, int(plate.matchup["time"]))
