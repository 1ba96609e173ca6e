"""Which chunks are next, and putting chunks back in line."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.pipeline.scanning.leases import Lane
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.control.vods import unpark
from bazaarghost_dagster.stores.postgres.connection import Connection, Row
from sfot import WORKER_VERSION
from sfot.records import Task

# What the operator asked for by URL, then creators with the most eligible VODs, ties by the most recent.
_BACKLOG_ORDER = """
    vods.added_by_operator desc, backlog.eligible_vods desc nulls last, backlog.latest_eligible_at desc,
    vods.streamer_id, vods.started_at desc, vods.vod_id, chunks.start_second
"""
_PERMITTED = "streamers.hidden_at is null and (vods.added_by_operator or streamers.vetted_at is not null)"
_ORDER = {"live": "chunks.planned_at, vods.vod_id, chunks.start_second", "backlog": _BACKLOG_ORDER}


@dataclass(frozen=True)
class Selection:
    """The VODs that a command is about. What is None does not narrow it."""

    streamer_ids: list[str] | None = None
    vod_ids: list[str] | None = None
    since: datetime | None = None
    until: datetime | None = None


def next_chunks(control: Connection, lane: Lane, limit: int) -> list[str]:
    return column(
        control,
        f"""
        select chunk_key
        from control.chunks
        join control.active_vods as vods using (vod_id)
        left join control.streamer_backlog as backlog using (streamer_id)
        where chunks.state = 'pending' and chunks.lane = %s and chunks.not_before <= now()
        order by {_ORDER[lane]}
        limit %s
        """,
        [lane, limit],
    )


def tasks_for(control: Connection, chunk_keys: Sequence[str]) -> list[Task]:
    rows = control.execute(
        """
        select chunk_key, source, start_second, end_second, profile, vods.started_at
        from unnest(%s::text[]) with ordinality as wanted (chunk_key, position)
        join control.chunks using (chunk_key)
        join control.vods using (vod_id)
        left join control.streamers using (streamer_id)
        order by position
        """,
        [list(chunk_keys)],
    )
    return [
        Task(
            id=row["chunk_key"],
            source=row["source"],
            start=row["start_second"],
            end=row["end_second"],
            profile=row["profile"],
            recorded_at=row["started_at"].isoformat(),
        )
        for row in rows
    ]


def selected_chunks(control: Connection, selection: Selection) -> list[Row]:
    """Every chunk of the selected VODs, in the backlog's order."""
    return control.execute(
        f"""
        select chunks.*, vods.started_at as vod_started_at, vods.parked_reason, streamers.login,
            {_PERMITTED} as is_permitted, {_PERMITTED} and vods.parked_at is null as is_active,
            chunks.worker_version < %(version)s
                or chunks.profile_digest is distinct from streamers.profile_digest as is_outdated
        from control.chunks
        join control.vods using (vod_id)
        left join control.streamers using (streamer_id)
        left join control.streamer_backlog as backlog using (streamer_id)
        where (%(streamer_ids)s::text[] is null or vods.streamer_id = any(%(streamer_ids)s))
            and (%(vod_ids)s::text[] is null or vods.vod_id = any(%(vod_ids)s))
            and vods.started_at >= coalesce(%(since)s::timestamptz, '-infinity')
            and vods.started_at < coalesce(%(until)s::timestamptz, 'infinity')
        order by {_BACKLOG_ORDER}
        """,
        {**vars(selection), "version": WORKER_VERSION},
    ).fetchall()


def revive_failed(control: Connection, max_attempts: int) -> int:
    """Give chunks that ran out of attempts one more a day, for a week, so that a long outage needs no operator."""
    revived = control.execute(
        """
        update control.chunks set state = 'pending', lane = 'backlog'
        where state = 'failed' and not_before < now() - interval '1 day' and failures < %s + 7
            and vod_id in (select vod_id from control.active_vods)
        """,
        [max_attempts],
    )
    return revived.rowcount


def permitted(control: Connection, chunk_keys: Sequence[str]) -> list[str]:
    """Those of vetted streamers and of added videos, less a hidden streamer's. A parked VOD's are permitted."""
    return column(
        control,
        f"""
        select chunk_key from control.chunks join control.vods using (vod_id)
        left join control.streamers using (streamer_id) where chunk_key = any(%s) and {_PERMITTED}
        """,
        [list(chunk_keys)],
    )


def requeue(control: Connection, chunk_keys: Collection[str]) -> int:
    """Make chunks due now with fresh attempts, unparking their VODs. Their results stay until a scan replaces them."""
    with control.transaction():
        vod_ids = column(
            control,
            """
            update control.chunks
            set state = 'pending', failures = 0, not_before = now(), percent = 0,
                lane = case when state = 'pending' then lane else 'backlog' end
            where chunk_key = any(%s) and lease_id is null returning vod_id
            """,
            [list(chunk_keys)],
        )
        unpark(control, set(vod_ids))
    return len(vod_ids)
