"""The figures that the console and `bazaarghost status` both show."""

from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.catalog.forecast import Forecast, describe, forecast
from bazaarghost_dagster.pipeline.health.disk import disk_usage
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT, Problem, current_problems, loose_ends
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.stores.control import costs, reports, steering
from bazaarghost_dagster.stores.control.ops_views import StreamerHealth, Views, streamer_health
from bazaarghost_dagster.stores.control.symptoms import noted_at
from bazaarghost_dagster.stores.postgres.connection import Connection, Row


@dataclass(frozen=True)
class Figures(Views):
    problems: list[Problem]
    daemon_seen_at: datetime | None
    disk: dict[str, int]
    dropped_streamers: list[StreamerHealth]
    loose_ends: list[Problem]
    is_paused: bool
    requests_open: int
    forecast: Forecast | None


def read_figures(home: Home, control: Connection) -> Figures:
    figures = Figures.read(
        control,
        problems=current_problems(control),
        daemon_seen_at=noted_at(control, DAEMON_HEARTBEAT),
        disk=disk_usage(home),
        loose_ends=loose_ends(control),
        requests_open=reports.count(control, reports.REQUESTS),
        is_paused=steering.is_paused(control),
        forecast=forecast(home, control, costs.backlog(control)),
        dropped_streamers=[each for each in streamer_health(control) if each.yield_dropped or each.confidence_dropped],
    )
    # The view has the cap as it was at the last publication.
    figures.database_size["cap_bytes"] = int(home.settings(PublishingSettings).search_cap_mb * 1e6)
    return figures


def outlook(figures: Figures) -> str | None:
    """The backlog's forecast in words, if there is a backlog."""
    has_backlog = figures.forecast or any(lane["chunks"] for lane in figures.backlog if lane["lane"] == "backlog")
    return describe(figures.forecast, is_paused=figures.is_paused) if has_backlog else None


def matchups_by_streamer(figures: Figures) -> list[Row]:
    """One row per streamer, most matchups first, with `days` mapping each day on which they streamed to its count."""
    streamers: dict[str | None, Row] = {}
    for row in figures.matchups_per_streamer_day:
        blank = {"streamer_id": row["streamer_id"], "streamer": row["streamer"], "matchups": 0, "days": {}}
        streamer = streamers.setdefault(row["streamer_id"], blank)
        streamer["days"][row["day"]] = row["matchups"]
        streamer["matchups"] += row["matchups"]
    return sorted(streamers.values(), key=lambda streamer: -streamer["matchups"])
