"""The console's pages. Reading one changes nothing."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.console.charts import day_chart
from bazaarghost_dagster.apps.console.forms import Forms
from bazaarghost_dagster.apps.console.plates import recent_plates, reported_plates
from bazaarghost_dagster.apps.console.previews import Previews
from bazaarghost_dagster.apps.console.rendering import render
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.catalog.added import vod_id_of
from bazaarghost_dagster.pipeline.catalog.preview import saved_preview
from bazaarghost_dagster.pipeline.catalog.vetting import list_streamers
from bazaarghost_dagster.pipeline.health.backfills import recent_backfills
from bazaarghost_dagster.pipeline.health.figures import MATCHUP_DAYS, matchups_by_streamer, read_figures
from bazaarghost_dagster.pipeline.health.kinds import kind_of
from bazaarghost_dagster.pipeline.health.problems import current_problems
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.pipeline.publishing.moderation import open_reports
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.postgres.connection import Row
from sfot.errors import SfotError
from sfot.media.address import parse_source
from sfot.records import profile_digest

PAGE_SIZE = 50
_DROPPED_WITH_PLATES = 6
_PERCENTILES = {"p50_seconds": "p50", "p95_seconds": "p95"}
_CHUNK_LISTS = {
    "failing": "is_failing order by state, not_before desc, chunk_key",
    "scanned": "scanned_at is not null order by scanned_at desc, chunk_key",
    "waiting": "state in ('pending', 'leased', 'running') order by state desc, lane desc, planned_at, chunk_key",
}

Values = dict[str, Any]


class Pages:
    def __init__(self, home: Home, forms: Forms, previews: Previews) -> None:
        self._home, self._forms, self._previews = home, forms, previews

    def routes(self) -> list[Route]:
        return [
            self._page("/", "overview.html", _overview),
            self._page("/streamers", "streamers.html", _streamers),
            self._page("/streamers/{streamer_id}", "streamer.html", self._streamer),
            self._page("/chunks", "chunks.html", _chunks),
            self._page("/reports", "reports.html", _reports),
            Route("/streamers/{streamer_id}/sheet", self._contact_sheet),
        ]

    def _page(self, path: str, template: str, read: Callable[[Stores, Request], Values]) -> Route:
        def show(request: Request) -> Response:
            query = urlencode({name: value for name, value in request.query_params.items() if name != "notice"})
            with open_stores(self._home) as stores:
                frame = {
                    "problems": current_problems(stores.control),
                    "reports_open": scalar(stores.control, "select count(*) from control.reports where state = 'open'"),
                    "token": self._forms.token,
                    "here": f"{request.url.path}?{query}".removesuffix("?"),
                    "notice": self._forms.take_notice(request),
                }
                return render(template, frame | read(stores, request))

        return Route(path, show)

    def _streamer(self, stores: Stores, request: Request) -> Values:
        control, streamer = stores.control, _named_streamer(stores, request)
        streamer_id = streamer["streamer_id"]
        # Asked before the result is read, so that a preview which ends in between is not missed.
        is_previewing = self._previews.is_under_way(streamer_id)
        preview = saved_preview(self._home, streamer_id)
        days = control.execute(
            """
            select days.day, matchups from ops.days
            left join ops.matchups_per_streamer_day as found on found.day = days.day and streamer_id = %s
            order by days.day
            """,
            [streamer_id],
        ).fetchall()
        sheet = _sheet_of(self._home, streamer_id)
        return {
            "streamer": streamer,
            "health": control.execute(
                "select * from ops.streamer_health where streamer_id = %s", [streamer_id]
            ).fetchone(),
            "chart": day_chart(days, {"matchups": "Matchups"}, stacked=True),
            "plates": recent_plates(stores, [streamer_id], 12)[streamer_id],
            "preview": preview,
            "previewed_at": sheet and datetime.fromtimestamp(sheet.stat().st_mtime, UTC),
            "has_new_profile": preview and profile_digest(preview.profile) not in (None, streamer["profile_digest"]),
            "is_previewing": is_previewing,
            "preview_failure": self._previews.failure(streamer_id),
        }

    def _contact_sheet(self, request: Request) -> Response:
        with open_stores(self._home) as stores:
            if sheet := _sheet_of(self._home, _named_streamer(stores, request)["streamer_id"]):
                return FileResponse(sheet)
        raise HTTPException(404, "This streamer has no contact sheet.")


def _named_streamer(stores: Stores, request: Request) -> Row:
    query = "select * from control.streamers where streamer_id = %s"
    if streamer := stores.control.execute(query, [request.path_params["streamer_id"]]).fetchone():
        return streamer
    raise HTTPException(404, "There is no such streamer.")


def _sheet_of(home: Home, streamer_id: str) -> Path | None:
    preview = saved_preview(home, streamer_id)
    sheet = Path(preview.contact_sheet) if preview and preview.contact_sheet else None
    return sheet if sheet and sheet.is_file() else None


def _overview(stores: Stores, _: Request) -> Values:
    figures = read_figures(stores.home, stores.control)
    outcomes = {"completed": "Completed", "with_gaps": "With gaps", "failed": "Failed"}
    memory = {"mean_rss_mb": "Mean", "peak_rss_mb": "Peak"}
    dropped = [each["streamer_id"] for each in figures.dropped_streamers[:_DROPPED_WITH_PLATES]]
    resolved = stores.control.execute(
        "select * from ops.incidents where closed_at > now() - interval '7 days' order by closed_at desc limit 5"
    )
    return vars(figures) | {
        "charts": {
            "completions": day_chart(figures.completions_per_day, outcomes, stacked=True),
            "run_time": day_chart(figures.run_time_per_day, _PERCENTILES, unit="s"),
            "delay": day_chart(figures.search_delay_per_day, _PERCENTILES, unit="min", per_unit=60),
            "load": day_chart(figures.worker_use_per_day, {"mean_load": "Mean", "peak_load": "Peak"}),
            "memory": day_chart(figures.worker_use_per_day, memory, unit="MB"),
        },
        "matchup_days": [row["day"] for row in figures.completions_per_day[-MATCHUP_DAYS:]],
        "matchups": matchups_by_streamer(figures),
        "plates": recent_plates(stores, dropped, 4),
        "resolved": [row | {"title": kind_of(row["key"]).title} for row in resolved],
        "settings": stores.home.settings(OpsSettings),
    }


def _streamers(stores: Stores, request: Request) -> Values:
    everyone = list_streamers(stores.control)
    health = {row["streamer_id"]: row for row in stores.control.execute("select * from ops.streamer_health")}
    lists = {
        "vetted": [each for each in everyone if each["vetted_at"]],
        "unvetted": [each for each in everyone if not each["vetted_at"]],
    }
    shown, first = _shown(request, lists, "vetted" if lists["vetted"] else "unvetted"), _first_row(request)
    return {
        "counts": {name: len(rows) for name, rows in lists.items()},
        "shown": shown,
        "rows": lists[shown][first : first + PAGE_SIZE],
        "health": health,
        "paging": _paging(first, len(lists[shown]), {"show": shown}),
    }


def _chunks(stores: Stores, request: Request) -> Values:
    text = vod_id = request.query_params.get("q", "").strip()
    if "://" in text:
        with suppress(SfotError):
            vod_id = vod_id_of(stores.control, parse_source(text))
    found = "(%(text)s in ('', chunk_key, streamer_id) or vod_id = %(vod_id)s or lower(streamer) = lower(%(text)s))"
    wanted = {"text": text, "vod_id": vod_id, "first": _first_row(request), "limit": PAGE_SIZE}
    tallies = ", ".join(
        f"count(*) filter (where {clause.partition(' order by')[0]}) as {name}" for name, clause in _CHUNK_LISTS.items()
    )
    (counts,) = stores.control.execute(f"select {tallies} from ops.chunks where {found}", wanted)
    shown = _shown(request, counts, next((name for name in counts if counts[name]), "scanned"))
    rows = stores.control.execute(
        f"select * from ops.chunks where {found} and {_CHUNK_LISTS[shown]} offset %(first)s limit %(limit)s", wanted
    )
    return {
        "q": text,
        "counts": counts,
        "shown": shown,
        "rows": rows.fetchall(),
        "paging": _paging(_first_row(request), counts[shown], {"show": shown, "q": text}),
        "backfills": recent_backfills(stores.control),
    }


def _reports(stores: Stores, _: Request) -> Values:
    reports = open_reports(stores, PAGE_SIZE)
    return {"reports": reports, "plates": reported_plates(stores, reports)}


def _shown(request: Request, lists: Values, default: str) -> str:
    return name if (name := request.query_params.get("show", "")) in lists else default


def _first_row(request: Request) -> int:
    text = request.query_params.get("from", "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _paging(first: int, total: int, query: dict[str, str]) -> dict[str, str]:
    """Links by their labels."""
    starts = {"Previous": first - PAGE_SIZE, "Next": first + PAGE_SIZE}
    return {label: f"?{urlencode({**query, 'from': start})}" for label, start in starts.items() if 0 <= start < total}
