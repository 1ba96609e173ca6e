"""The ops figures, read from the views of schema `ops`. The console and `bazaarghost status` show the same ones."""

from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.health.disk import disk_usage
from bazaarghost_dagster.pipeline.health.problems import Problem, current_problems, daemon_seen_at
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.stores.postgres.connection import Connection, Row

MATCHUP_DAYS = 14


@dataclass(frozen=True)
class Figures:
    problems: list[Problem]
    daemon_seen_at: datetime | None
    totals: Row
    chunks_in_progress: list[Row]
    backlog: list[Row]
    completions_per_day: list[Row]
    run_time: Row
    run_time_per_day: list[Row]
    matchups_per_streamer_day: list[Row]
    failures_by_reason: list[Row]
    workers: list[Row]
    runners: list[Row]
    worker_use_per_day: list[Row]
    search_delay: Row
    search_delay_per_day: list[Row]
    database_size: Row
    disk: Row
    dropped_streamers: list[Row]


def read_figures(home: Home, control: Connection) -> Figures:
    def rows(view: str, rest: str) -> list[Row]:
        return control.execute(f"select * from ops.{view} {rest}").fetchall()

    def row(view: str) -> Row:
        return rows(view, "")[0]

    cap_bytes = int(home.settings(PublishingSettings).search_cap_mb * 1e6)
    return Figures(
        problems=current_problems(control),
        daemon_seen_at=daemon_seen_at(control),
        totals=row("totals"),
        chunks_in_progress=rows("chunks_in_progress", "order by lane desc, started_at"),
        backlog=rows("backlog", "order by lane desc"),
        completions_per_day=rows("completions_per_day", "order by day"),
        run_time=row("run_time"),
        run_time_per_day=rows("run_time_per_day", "order by day"),
        matchups_per_streamer_day=rows(
            "matchups_per_streamer_day",
            f"where day > (now() at time zone 'UTC')::date - {MATCHUP_DAYS} order by day, streamer",
        ),
        failures_by_reason=rows("failures_by_reason", "order by attempts desc, reason"),
        workers=rows("workers", "order by lane desc, granted_at"),
        runners=rows("runners", "order by runner"),
        worker_use_per_day=rows("worker_use_per_day", "order by day"),
        search_delay=row("search_delay"),
        search_delay_per_day=rows("search_delay_per_day", "order by day"),
        database_size=row("database_size") | {"cap_bytes": cap_bytes},
        disk=disk_usage(home),
        dropped_streamers=rows(
            "streamer_health", "where yield_dropped or confidence_dropped order by yield_dropped desc, latest_at desc"
        ),
    )


def matchups_by_streamer(figures: Figures) -> list[Row]:
    """One row per streamer, most matchups first, with `days` mapping each day on which they streamed to its count."""
    streamers: dict[str | None, Row] = {}
    for row in figures.matchups_per_streamer_day:
        blank = {"streamer_id": row["streamer_id"], "streamer": row["streamer"], "matchups": 0, "days": {}}
        streamer = streamers.setdefault(row["streamer_id"], blank)
        streamer["days"][row["day"]] = row["matchups"]
        streamer["matchups"] += row["matchups"]
    return sorted(streamers.values(), key=lambda streamer: -streamer["matchups"])
