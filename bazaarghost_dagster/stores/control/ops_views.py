"""What the console and `status` show, from the views of schema `ops`. A row that is only shown keeps every column."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Annotated, Any, Self, get_args

from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.control.database import column, records
from bazaarghost_dagster.stores.postgres.connection import Connection, Row

MATCHUP_DAYS = 14
# A fact that `ops.streamer_health` reads: the streamers whose latest video shows the game's clock.
CLOCK_SHOWS = "clock_shows"
_RECENT = f"day > (now() at time zone 'UTC')::date - {MATCHUP_DAYS}"
# The console's lists of chunks, each with its condition and its order.
_CHUNK_LISTS = {
    "failing": ("is_failing", "state, not_before desc"),
    "scanned": ("scanned_at is not null", "scanned_at desc"),
    "waiting": ("state in ('pending', 'leased', 'running')", "state = 'pending', state = 'leased', place"),
}
_FOUND = """(
    %(text)s in ('', chunk_key) or vod_id = any(%(ids)s) or streamer_id = any(%(ids)s)
    or strpos(lower(streamer), lower(%(text)s)) > 0
    or strpos(lower(login), lower(%(text)s)) > 0 and login <> streamer_id
)"""


@dataclass(frozen=True)
class Views:
    """Each field holds the view of the same name: its one row, or a list read with the clause given."""

    totals: Row
    chunks_in_progress: Annotated[list[Row], "order by lane, started_at"]
    backlog: Annotated[list[Row], "order by lane desc"]
    completions_per_day: Annotated[list[Row], "order by day"]
    run_time: Row
    run_time_per_day: Annotated[list[Row], "order by day"]
    matchups_per_streamer_day: Annotated[list[Row], f"where {_RECENT} order by day, streamer"]
    failures_by_reason: Annotated[list[Row], "order by attempts desc, reason"]
    workers: Annotated[list[Row], "order by lane desc, granted_at"]
    runners: Annotated[list[Row], "order by runner"]
    worker_use_per_day: Annotated[list[Row], "order by day"]
    search_delay: Row
    search_delay_per_day: Annotated[list[Row], "order by day"]
    database_size: Row
    notifications: Annotated[list[Row], "order by service"]

    @classmethod
    def read(cls, control: Connection, **others: Any) -> Self:
        for view in fields(Views):
            clause = "" if view.type is Row else get_args(view.type)[1]
            rows = control.execute(f"select * from ops.{view.name} {clause}").fetchall()
            others[view.name] = rows if clause else rows[0]
        return cls(**others)


@dataclass(frozen=True)
class StreamerHealth:
    streamer_id: str
    streamer: str
    latest_at: datetime
    recent_hours: float
    recent_matchups: int
    expected_matchups: float
    recent_per_hour: float
    usual_per_hour: float | None
    recent_confidence: float | None
    usual_confidence: float | None
    has_baseline: bool
    yield_dropped: bool
    confidence_dropped: bool


def streamer_health(control: Connection, streamer_id: str | None = None) -> list[StreamerHealth]:
    """Those whose yield has dropped come first, then the latest to stream."""
    query = "select * from ops.streamer_health where streamer_id = coalesce(%s, streamer_id)"
    return records(control, StreamerHealth, f"{query} order by yield_dropped desc, latest_at desc", [streamer_id])


@dataclass(frozen=True)
class KnownResults:
    streamer_id: str
    streamer: str
    recent_fights: int
    recent_share: float
    usual_share: float | None
    has_baseline: bool

    def is_under(self, share_of_usual: float) -> bool:
        return self.has_baseline and self.recent_share < share_of_usual * (self.usual_share or 0)


def known_results(control: Connection, streamer_id: str | None = None) -> list[KnownResults]:
    query = "select * from ops.known_results where streamer_id = coalesce(%s, streamer_id) order by recent_share"
    return records(control, KnownResults, query, [streamer_id])


def matchups_per_day(control: Connection, streamer_id: str) -> list[Row]:
    query = """
        select days.day, matchups from ops.days
        left join ops.matchups_per_streamer_day as found on found.day = days.day and streamer_id = %s order by days.day
    """
    return control.execute(query, [streamer_id]).fetchall()


def latest_vods_with_matchups(control: Connection, streamer_id: str) -> list[str]:
    query = "select vod_id from ops.chunks where streamer_id = %s and matchups > 0 group by vod_id"
    return column(control, f"{query} order by min(broadcast_at) desc limit 3", [streamer_id])


def count_chunks(control: Connection, text: str, ids: list[str]) -> dict[str, int]:
    """How many in each list have one of the ids, or `text` as their key or in their streamer's name."""
    counts = ", ".join(f"count(*) filter (where {where}) as {name}" for name, (where, _) in _CHUNK_LISTS.items())
    (row,) = control.execute(f"select {counts} from ops.chunks where {_FOUND}", {"text": text, "ids": ids})
    return row


def list_chunks(control: Connection, text: str, ids: list[str], name: str, first: int, limit: int) -> list[Row]:
    where, order = _CHUNK_LISTS[name]
    rescans = "(select chunk_key, changes, is_held from control.chunks) as rescans using (chunk_key)"
    places = f"left join ({chunks.PLACES}) as places using (chunk_key)" if name == "waiting" else ""
    query = f"select * from ops.chunks join {rescans} {places} where {_FOUND} and {where} order by {order}, chunk_key"
    return control.execute(f"{query} offset {first:d} limit {limit:d}", {"text": text, "ids": ids}).fetchall()


def failing_chunk_keys(control: Connection) -> list[str]:
    return column(control, "select chunk_key from ops.chunks where is_failing")
