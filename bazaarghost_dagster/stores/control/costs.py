"""What the backlog holds, and what scanning a second of video has cost lately."""

from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.stores.control.chunks import VOD_ORDER
from bazaarghost_dagster.stores.control.database import records
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Work:
    """What is left to scan of one video."""

    streamer_id: str | None
    started_at: datetime | None
    seconds: int


@dataclass(frozen=True)
class Rate:
    """For each second of video."""

    streamer_id: str | None  # None for all together
    chunks: int
    wall_seconds: float
    fetched_bytes: float


def backlog(control: Connection) -> list[Work]:
    """In its order."""
    query = f"""
        select vods.streamer_id, vods.started_at, seconds
        from (
            select vod_id, sum(end_second - start_second) as seconds from control.wanted_chunks
            where lane = 'backlog' and state in ('pending', 'leased', 'running') group by vod_id
        ) as waiting
        join control.vods using (vod_id)
        left join control.streamer_backlog as backlog using (streamer_id)
        order by {VOD_ORDER}
    """
    return records(control, Work, query)


def rates(control: Connection) -> dict[str | None, Rate]:
    """From the latest 5,000 complete scans that were timed."""
    query = """
        with measured as (
            select coalesce(streamer_id, '') as streamer_id, wall_seconds, fetched_bytes,
                end_second - start_second as seconds
            from control.attempts join control.chunks using (chunk_key) join control.vods using (vod_id)
            where outcome = 'complete' and runner <> 'import' and wall_seconds > 0 and not is_of_stretches
            order by attempt_id desc limit 5000
        )
        select streamer_id, count(*) as chunks, sum(wall_seconds::float) / sum(seconds) as wall_seconds,
            coalesce(sum(fetched_bytes), 0)::float / sum(seconds) as fetched_bytes
        from measured group by rollup (streamer_id) having count(*) > 0
    """
    return {rate.streamer_id: rate for rate in records(control, Rate, query)}


def retention_days(control: Connection) -> dict[str | None, int]:
    rows = control.execute("select streamer_id, retention_days from control.streamers where retention_days > 0")
    return {row["streamer_id"]: row["retention_days"] for row in rows}
