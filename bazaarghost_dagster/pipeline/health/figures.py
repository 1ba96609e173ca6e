"""The figures that the console and `bazaarghost status` both show."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from pydantic import BaseModel

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.catalog.forecast import Forecast, describe, forecast
from bazaarghost_dagster.pipeline.health.disk import disk_usage
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT, Problem, current_problems, loose_ends
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.stores.control import costs, key_values, reports, steering
from bazaarghost_dagster.stores.control.ops_views import (
    MANY_CHUNKS,
    StreamerHealth,
    Views,
    rough_chunk_count,
    streamer_health,
    to_keep,
)
from bazaarghost_dagster.stores.control.symptoms import noted_at
from bazaarghost_dagster.stores.postgres.connection import Connection, Row

_KEPT = "kept_figures"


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
    summed_at: datetime | None  # of the totals, the backlog and the history, if not just now


class _Judgements(BaseModel):
    forecast: Forecast | None
    dropped_streamers: list[StreamerHealth]

    @classmethod
    def read(cls, home: Home, control: Connection) -> Self:
        dropped = [each for each in streamer_health(control) if each.yield_dropped or each.confidence_dropped]
        return cls(forecast=forecast(home, control, costs.backlog(control)), dropped_streamers=dropped)


def keep_figures(home: Home, control: Connection) -> None:
    """In a large home, add up the ledger ahead of whoever asks."""
    if (seconds := _seconds_kept(control)) and key_values.age(control, _KEPT) > seconds:
        key_values.note(control, _KEPT, to_keep(control) | _Judgements.read(home, control).model_dump(mode="json"))


def _seconds_kept(control: Connection) -> float:
    """A minute for each `MANY_CHUNKS`."""
    return 60 * max(rough_chunk_count(control) // MANY_CHUNKS, 0)


def read_figures(home: Home, control: Connection) -> Figures:
    """Kept figures are not used once their keeper has missed a turn."""
    kept = key_values.recall(control, _KEPT) if key_values.age(control, _KEPT) < 2 * _seconds_kept(control) else {}
    figures = Figures.read(
        control,
        kept,
        problems=current_problems(control),
        daemon_seen_at=noted_at(control, DAEMON_HEARTBEAT),
        disk=disk_usage(home),
        loose_ends=loose_ends(control),
        requests_open=reports.count(control, reports.REQUESTS),
        is_paused=steering.is_paused(control),
        summed_at=noted_at(control, _KEPT) if kept else None,
        **dict(_Judgements.model_validate(kept) if kept else _Judgements.read(home, control)),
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
