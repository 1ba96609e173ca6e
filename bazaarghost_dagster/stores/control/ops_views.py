"""What the console and `status` show, from the views of schema `ops`. A row that is only shown keeps every column."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, fields
from datetime import datetime
from typing import Annotated, Any, Self, get_args

from psycopg.types.json import Jsonb

from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.control.database import column, records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection, Row

MATCHUP_DAYS = 14
# From so many chunks on, adding them all up is too slow for a page.
MANY_CHUNKS = 50_000
# A fact that `ops.streamer_health` reads: the streamers whose latest video shows the game's clock.
CLOCK_SHOWS = "clock_shows"
_RECENT = f"day > (now() at time zone 'UTC')::date - {MATCHUP_DAYS}"
# The console's lists of chunks, each with its condition and its order.
_CHUNK_LISTS = {
    "failing": ("is_failing", "state, not_before desc"),
    "scanned": ("scanned_at is not null", "scanned_at desc"),
    "waiting": ("state in ('pending', 'leased', 'running')", "state = 'pending', state = 'leased', place"),
}
_FOUND = """
    (%(vod_ids)s::text[] is null or vod_id = any(%(vod_ids)s)) and (%(key)s::text is null or chunk_key = %(key)s)
"""
# These cost nothing that grows with the ledger, so they are never kept.
_ALWAYS_READ = {"chunks_in_progress", "workers", "database_size", "notifications"}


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
    def read(cls, control: Connection, kept: Mapping[str, Any], **others: Any) -> Self:
        """Those that `to_keep` gave are taken from `kept`."""
        for view in fields(Views):
            if view.name in kept:
                typed = f"select * from jsonb_populate_recordset(null::ops.{view.name}, %s)"
                rows = control.execute(typed, [Jsonb(kept[view.name])]).fetchall()
            else:
                rows = control.execute(_query(view)).fetchall()
            others[view.name] = rows[0] if view.type is Row else rows
        return cls(**others)


def to_keep(control: Connection) -> dict[str, Any]:
    """The rows of the views that read the whole ledger, as JSON."""
    views = (view for view in fields(Views) if view.name not in _ALWAYS_READ)
    query = "select coalesce(json_agg(each), '[]') from ({}) as each"
    return {view.name: scalar(control, query.format(_query(view))) for view in views}


def _query(view: Field[Any]) -> str:
    return f"select * from ops.{view.name} {'' if view.type is Row else get_args(view.type)[1]}"


def rough_chunk_count(control: Connection) -> float:
    return float(scalar(control, "select reltuples from pg_class where oid = 'control.chunks'::regclass"))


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


def streamer_health(control: Connection, streamer_ids: list[str] | None = None) -> list[StreamerHealth]:
    """Those whose yield has dropped come first, then the latest to stream."""
    query = "select * from ops.streamer_health where coalesce(streamer_id = any(%s::text[]), true)"
    return records(control, StreamerHealth, f"{query} order by yield_dropped desc, latest_at desc", [streamer_ids])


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


def known_results(control: Connection, streamer_ids: list[str] | None = None) -> list[KnownResults]:
    query = "select * from ops.known_results where coalesce(streamer_id = any(%s::text[]), true)"
    return records(control, KnownResults, f"{query} order by recent_share", [streamer_ids])


def matchups_per_day(control: Connection, streamer_id: str) -> list[Row]:
    query = """
        select days.day, matchups from ops.days
        left join ops.matchups_per_streamer_day as found on found.day = days.day and streamer_id = %s order by days.day
    """
    return control.execute(query, [streamer_id]).fetchall()


def latest_vods_with_matchups(control: Connection, streamer_id: str) -> list[str]:
    query = "select vod_id from ops.chunks where streamer_id = %s and matchups > 0 group by vod_id"
    return column(control, f"{query} order by min(broadcast_at) desc limit 3", [streamer_id])


def chunks_found(control: Connection, text: str, ids: list[str]) -> dict[str, Any]:
    """Narrows the lists to the chunks that have one of the ids, or `text` as their key or in their streamer's name."""
    if not text:
        return {"vod_ids": None, "key": None}
    if vod_ids := column(control, "select vod_id from control.chunks where chunk_key = %s", [text]):
        return {"vod_ids": vod_ids, "key": text}
    query = """
        select vod_id from control.vods where vod_id = any(%(ids)s) or streamer_id = any(%(ids)s || array(
            select streamer_id from control.streamers where strpos(lower(display_name), lower(%(text)s)) > 0
                or strpos(lower(login), lower(%(text)s)) > 0 and login <> streamer_id
        ))
    """
    return {"vod_ids": column(control, query, {"text": text, "ids": ids}), "key": None}


def count_chunks(control: Connection, found: Mapping[str, Any]) -> dict[str, int]:
    counts = {}
    for name, (where, _) in _CHUNK_LISTS.items():
        table = "ops.chunks" if name == "failing" else "control.chunks"  # which spares the view's joins
        counts[name] = scalar(control, f"select count(*) from {table} where {_FOUND} and {where}", found)
    return counts


def list_chunks(control: Connection, found: Mapping[str, Any], name: str, first: int, limit: int) -> list[Row]:
    where, order = _CHUNK_LISTS[name]
    rescans = "(select chunk_key, changes, is_held from control.chunks) as rescans using (chunk_key)"
    places = f"left join ({chunks.PLACES}) as places using (chunk_key)" if name == "waiting" else ""
    query = f"select * from ops.chunks join {rescans} {places} where {_FOUND} and {where} order by {order}, chunk_key"
    return control.execute(f"{query} offset {first:d} limit {limit:d}", found, prepare=False).fetchall()


def failing_chunk_keys(control: Connection) -> list[str]:
    return column(control, "select chunk_key from ops.chunks where is_failing")
