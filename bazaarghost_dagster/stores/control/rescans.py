"""What rescans have read and changed, in columns of `control.chunks`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from psycopg.types.json import Jsonb
from pydantic import TypeAdapter

from bazaarghost_dagster.base.records import Changes
from bazaarghost_dagster.stores.control.database import column, execute_each, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.records import Detection, Result


@dataclass(frozen=True)
class Reading:
    """What the worker printed for one chunk."""

    result: Result
    detections: list[Detection]


_READING = TypeAdapter(Reading)


def unapplied(control: Connection, vod_id: str) -> dict[str, Reading]:
    query = "select chunk_key, unapplied from control.chunks where vod_id = %s and unapplied is not null"
    return {row["chunk_key"]: _READING.validate_python(row["unapplied"]) for row in control.execute(query, [vod_id])}


def set_aside(control: Connection, readings: Mapping[str, Reading], *, is_held: bool) -> None:
    query = "update control.chunks set unapplied = %s, is_held = is_held or %s where chunk_key = %s"
    rows = [(Jsonb(_READING.dump_python(each, mode="json")), is_held, key) for key, each in readings.items()]
    execute_each(control, query, rows)


def clear(control: Connection, chunk_keys: Collection[str]) -> None:
    query = "update control.chunks set unapplied = null, is_held = false where chunk_key = any(%s)"
    control.execute(f"{query} and unapplied is not null", [list(chunk_keys)])


def note_changes(control: Connection, changes: Mapping[str, Changes | None]) -> None:
    query = "update control.chunks set changes = %s where chunk_key = %s"
    execute_each(control, query, [(each and Jsonb(each), key) for key, each in changes.items()])


def is_under_way(control: Connection, vod_id: str) -> bool:
    """Whether a chunk of the video that has matchups still waits for its rescan's first attempt."""
    query = """
        select true from control.chunks where vod_id = %s and matchups > 0 and failures = 0 and lane = 'backlog'
            and state in ('pending', 'leased', 'running')
    """
    return bool(scalar(control, query, [vod_id]))


def lost_meanwhile(control: Connection, vod_id: str, chunk_keys: Collection[str]) -> int:
    """The matchups that the video's other chunks have lost since these were queued."""
    query = """
        select sum((changes ->> 2)::integer) from control.chunks
        where vod_id = %(vod_id)s and chunk_key <> all(%(keys)s) and unapplied is null
            and scanned_at > (select min(queued_at) from control.chunks where chunk_key = any(%(keys)s))
    """
    return int(scalar(control, query, {"vod_id": vod_id, "keys": list(chunk_keys)}) or 0)


def held_vod_ids(control: Connection, subject: str) -> list[str]:
    """Of a streamer, or of a video that has none and is its own `subject`."""
    query = """
        select distinct vod_id from control.chunks join control.vods using (vod_id)
        where unapplied is not null and is_held and coalesce(streamer_id, vod_id) = %s order by vod_id
    """
    return column(control, query, [subject])


def decided_slots(control: Connection, vod_id: str) -> dict[int, bool]:
    """Those with a correction, and whether each is removed."""
    rows = control.execute("select slot, removed from control.corrections where vod_id = %s", [vod_id])
    return {row["slot"]: row["removed"] for row in rows}
