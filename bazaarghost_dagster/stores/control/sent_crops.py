"""`control.sent_crops`: the chunks whose plate crops went to the search database, so that none goes twice."""

from collections.abc import Collection, Iterable
from datetime import datetime

from bazaarghost_dagster.base.records import ChunkCrops
from bazaarghost_dagster.stores.control.database import column, execute_each, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


def keep_only(control: Connection, vod_ids: Collection[str], current: Iterable[ChunkCrops]) -> set[str]:
    """Forget these VODs' chunks, except those that were sent just as they now are. Returns the keys of those."""
    control.execute(
        """
        delete from control.sent_crops
        where vod_id = any(%s) and chunk_key || ' ' || digest not in (select unnest(%s::text[]))
        """,
        [list(vod_ids), [f"{chunk.chunk_key} {chunk.digest}" for chunk in current]],
    )
    return set(column(control, "select chunk_key from control.sent_crops where vod_id = any(%s)", [list(vod_ids)]))


def add(control: Connection, chunks: Iterable[ChunkCrops]) -> None:
    query = "insert into control.sent_crops (chunk_key, vod_id, digest, played_at, bytes) values (%s, %s, %s, %s, %s)"
    execute_each(control, query, [(c.chunk_key, c.vod_id, c.digest, c.played_at, c.size) for c in chunks])


def forget_all(control: Connection) -> None:
    control.execute("delete from control.sent_crops")


def horizon(control: Connection, room: int) -> datetime | None:
    """When the newest chunk was played that does not fit in `room` bytes beside those after it."""
    query = """
        select max(played_at)
        from (select played_at, sum(bytes) over (order by played_at desc) as total from control.sent_crops) as newest
        where total > %s
    """
    played_at: datetime | None = scalar(control, query, [room])
    return played_at


def forget_newest(control: Connection, room: int) -> set[str]:
    """Have the newest chunks that fit in `room` bytes sent again. Returns their VODs."""
    query = "delete from control.sent_crops where played_at > coalesce(%s::timestamptz, '-infinity') returning vod_id"
    return set(column(control, query, [horizon(control, room)]))
