"""What the SQL models and the lake's snapshots are given from Postgres. With `vod_ids`, only what concerns those."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from bazaarghost_dagster.stores.postgres.connection import Connection

_IN_SCOPE = "(%(ids)s::text[] is null or vod_id = any(%(ids)s))"
_THEIR_STREAMERS = """control.streamers where (
    %(ids)s::text[] is null
    or streamer_id = any(array(select streamer_id from control.vods where vod_id = any(%(ids)s)))
)"""
_CATALOG = {
    "streamers": f"select streamer_id, login, display_name, avatar_url, retention_days from {_THEIR_STREAMERS}",
    "vods": f"""
        select vod_id, platform, streamer_id, source, title, started_at, duration, expires
        from control.vods where {_IN_SCOPE}
    """,
    "segments": f"""
        select vod_id, presence, chapter_error as problem, coalesce(recorded_seconds, 0) as recorded_seconds,
            found_recording as recording, spans
        from control.vods where presence is not null and {_IN_SCOPE}
    """,
}
_DECISIONS = {
    "corrections": f"select * from control.corrections where {_IN_SCOPE}",
    "hidden_players": "select * from control.hidden_players",
    "held_names": f"select * from control.held_names_by_vod where {_IN_SCOPE}",
    "hidden_streamers": f"select streamer_id from {_THEIR_STREAMERS} and hidden_at is not null",
    "withheld_videos": f"select * from control.withheld_videos where {_IN_SCOPE}",
    "reviews": f"""
        select vod_id, slot, queue, read_name, read_state, rank, reviewed_at from control.reviews where {_IN_SCOPE}
    """,
    "public_addresses": f"select * from control.public_addresses where {_IN_SCOPE}",
}
_QUERIES = _CATALOG | _DECISIONS


class Decision(NamedTuple):
    """It is about a VOD, a streamer or a player."""

    vod_id: str | None
    streamer_id: str | None
    lower_name: str | None
    text: str


def decisions(control: Connection) -> set[Decision]:
    """All that the models read."""
    return {
        Decision(row.get("vod_id"), row.get("streamer_id"), row.get("lower_name"), f"{table} {row}")
        for table in _DECISIONS
        for row in rows(control, table, None)
    }


def rows(control: Connection, table: str, vod_ids: Collection[str] | None) -> Iterator[dict[str, Any]]:
    # A prepared statement's one plan for every scope would read the whole table.
    return iter(control.execute(_QUERIES[table], _scope(vod_ids), prepare=False))


def as_json(control: Connection, table: str, vod_ids: Collection[str] | None) -> list[str]:
    """Arrays of a few thousand rows, as parsing one takes many times its size. There is at least one."""
    query = f"""
        select json_agg(each)::text as rows
        from (select each, row_number() over () / 5000 as page from ({_QUERIES[table]}) as each) as paged group by page
    """
    return [row["rows"] for row in control.execute(query, _scope(vod_ids), prepare=False)] or ["[]"]


def _scope(vod_ids: Collection[str] | None) -> dict[str, list[str] | None]:
    return {"ids": None if vod_ids is None else list(vod_ids)}
