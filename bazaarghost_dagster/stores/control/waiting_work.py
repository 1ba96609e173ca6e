"""`control.waiting_work`: what the operator has asked for and the daemon has yet to do, and how it went.

The subject of a `job` is its name, of a `video` its address, and of a `preview` a streamer's id. An `event` tells
Dagster of an action that was taken outside its runs.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal
from uuid import uuid4

from psycopg.types.json import Jsonb

from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection, Row

Kind = Literal["job", "video", "preview", "event"]
# Work that has been asked for again meanwhile is left waiting.
_AS_READ = "(kind, subject, requested_at) = (%(kind)s, %(subject)s, %(requested_at)s)"


@dataclass(frozen=True)
class Work:
    kind: Kind
    subject: str
    details: dict[str, Any]
    requested_at: datetime
    not_before: datetime | None  # None once nothing is left to do
    problem: str | None


def ask(control: Connection, kind: Kind, subject: str, **details: Any) -> None:
    """Asking again starts afresh."""
    query = """
        insert into control.waiting_work (kind, subject, details) values (%s, %s, %s)
        on conflict (kind, subject) do update
        set details = excluded.details, requested_at = now(), not_before = now(), problem = null
    """
    control.execute(query, [kind, subject, Jsonb(details)])


def announce(control: Connection, description: str, *assets: str, chunk_keys: Collection[str] = ()) -> None:
    """Have an action shown in Dagster, as an event of these assets and of these partitions of `detections`."""
    if assets or chunk_keys:
        ask(control, "event", str(uuid4()), description=description, assets=assets, chunk_keys=list(chunk_keys))


def take_event(control: Connection) -> Work | None:
    """The oldest. It comes back if the caller's transaction fails."""
    query = """
        delete from control.waiting_work where kind = 'event' and subject = (
            select subject from control.waiting_work where kind = 'event'
            order by requested_at limit 1 for update skip locked
        )
        returning *
    """
    return next(iter(records(control, Work, query)), None)


def due(control: Connection, kind: Kind) -> list[Work]:
    """Those that have not been tried come first, the latest first."""
    query = "select * from control.waiting_work where kind = %s and not_before <= now()"
    return records(control, Work, f"{query} order by problem is not null, requested_at desc", [kind])


def find(control: Connection, kind: Kind, subject: str) -> Work | None:
    query = "select * from control.waiting_work where (kind, subject) = (%s, %s)"
    return next(iter(records(control, Work, query, [kind, subject])), None)


def settle(control: Connection, work: Work, problem: str | None = None, *, recurs: bool = False) -> None:
    """One that `recurs` keeps its next turn."""
    query = f"""
        update control.waiting_work
        set problem = %(why)s, not_before = case when %(recurs)s then not_before end,
            details = details || jsonb_build_object('has_worked', %(why)s::text is null)
        where {_AS_READ}
    """
    control.execute(query, vars(work) | {"why": problem, "recurs": recurs})


def postpone(control: Connection, work: Work, problem: str) -> None:
    wait = "control.backoff(now() - requested_at, '15 seconds', '3 minutes')"
    query = f"update control.waiting_work set problem = %(why)s, not_before = now() + {wait} where {_AS_READ}"
    control.execute(query, vars(work) | {"why": problem})


def drop(control: Connection, kind: Kind, subject: str) -> None:
    control.execute("delete from control.waiting_work where (kind, subject) = (%s, %s)", [kind, subject])


def follow_video(control: Connection, source: str, vod_id: str, start: int, every: timedelta) -> None:
    """Have it added again, as it is still recording. All such videos fall due together, and so share a run."""
    query = """
        insert into control.waiting_work as old (kind, subject, details, not_before)
        values ('video', %(source)s, %(details)s, date_bin(%(every)s, now() + %(every)s, 'epoch'))
        on conflict (kind, subject) do update
        set not_before = excluded.not_before, details = old.details
            || jsonb_build_object('start_second', least((old.details -> 'start_second')::integer, %(start)s))
    """
    details = Jsonb({"vod_id": vod_id, "start_second": start, "has_worked": True})
    control.execute(query, {"source": source, "details": details, "every": every, "start": start})


def count_troubled_videos(control: Connection) -> int:
    return int(scalar(control, "select count(problem) from control.waiting_work where kind = 'video'"))


def recent_videos(control: Connection) -> list[Row]:
    """The latest ten, and all that have a problem, each with the progress of its chunks."""
    query = """
        select *, (select reason from control.withheld_videos as each where each.vod_id = videos.vod_id) as withheld,
            vod_id in (select vod_id from control.check_requests where retry_at is not null) as is_check_unanswered
        from (
            select *, row_number() over (order by requested_at desc) as place
            from control.waiting_work, jsonb_to_record(details) as given (vod_id text, has_worked boolean)
            where kind = 'video'
        ) as videos,
        lateral (
            select count(*) as chunks, count(*) filter (where state = 'done') as done,
                count(published_at) as searchable,
                count(*) filter (where is_failing) as failing, coalesce(sum(matchups), 0) as matchups,
                max(error_message) filter (where state <> 'done' or is_failing) as error_message,
                max(parked_reason) as parked_reason
            from ops.chunks where chunks.vod_id = videos.vod_id
        ) as progress
        where place <= 10 or problem is not null
        order by requested_at desc limit 100
    """
    return control.execute(query).fetchall()
