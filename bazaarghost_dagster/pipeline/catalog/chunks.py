"""Plan chunks from segments. Live and backlog planning are this one function, so no second is planned twice."""

from collections.abc import Sequence

from bazaarghost_dagster.base.records import ChunkKey, Span
from bazaarghost_dagster.pipeline.catalog.planning import plan, seconds_until_due
from bazaarghost_dagster.pipeline.scanning.leases import Lane
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.changes import mark_unpublished
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.store import Row
from bazaarghost_dagster.stores.lake.tables import SEGMENTS
from bazaarghost_dagster.stores.postgres.connection import Connection


def plan_chunks(stores: Stores, streamer_ids: Sequence[str] | None = None) -> list[ChunkKey]:
    """Plan the vetted streamers' VODs whose segments have just been read. Returns the new chunks."""
    vod_ids = column(
        stores.control,
        """
        select vod_id from control.active_vods join control.streamers using (streamer_id)
        where stage = 'segmented' and vetted_at is not null
            and (%(ids)s::text[] is null or streamer_id = any(%(ids)s))
        """,
        {"ids": streamer_ids},
    )
    settings = stores.home.settings(SchedulingSettings)
    return [key for row in stores.lake.read(SEGMENTS, vod_ids) for key in _plan_vod(stores.control, row, settings)]


def add_chunks(
    control: Connection,
    vod_id: str,
    segments: Sequence[Span],
    window: int,
    lane: Lane,
    settled_until: int | None = None,
) -> list[ChunkKey]:
    """Add chunks for the seconds of `segments` that have none."""
    with control.transaction():
        control.execute("select from control.vods where vod_id = %s for no key update", [vod_id])
        rows = control.execute("select start_second, end_second from control.chunks where vod_id = %s", [vod_id])
        keys = [ChunkKey(vod_id, *piece) for piece in plan(segments, as_spans(rows.fetchall()), window, settled_until)]
        with control.cursor() as cursor:
            cursor.executemany(
                "insert into control.chunks (chunk_key, vod_id, start_second, end_second, lane) "
                "values (%s, %s, %s, %s, %s)",
                [(str(key), *key, lane) for key in keys],
            )
    return keys


def as_spans(rows: Sequence[Row]) -> list[Span]:
    return [Span(row["start_second"], row["end_second"]) for row in rows]


def _plan_vod(control: Connection, found: Row, settings: SchedulingSettings) -> list[ChunkKey]:
    vod_id, recording, recorded = found["vod_id"], found["recording"], found["recorded_seconds"]
    segments, window, margin = as_spans(found["spans"]), settings.window_seconds, settings.live_margin_seconds
    with control.transaction():
        (was_recording,) = column(control, "select recording from control.vods where vod_id = %s", [vod_id])
        lane: Lane = "live" if recording or was_recording else "backlog"
        keys = add_chunks(control, vod_id, segments, window, lane, recorded - margin if recording else None)
        control.execute(
            """
            update control.vods
            set stage = 'planned', eligible = %s, recording = %s, window_due_at = now() + make_interval(secs => %s)
            where vod_id = %s
            """,
            [
                bool(segments),
                recording,
                seconds_until_due(segments, recorded, window, margin) if recording else None,
                vod_id,
            ],
        )
        if recording != was_recording and segments:
            mark_unpublished(control, [vod_id], urgent=True)
    return keys
