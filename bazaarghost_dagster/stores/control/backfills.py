"""`control.backfills`: the videos that the operator asked for in the console, and how each went."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Request:
    source: str
    vod_id: str
    requested_at: datetime
    start_second: int
    is_growing: bool


@dataclass(frozen=True)
class Progress(Request):
    state: str  # waiting, cataloged or failed
    problem: str | None
    not_before: datetime
    chunks: int
    done: int
    searchable: int
    failing: int
    matchups: int
    error_message: str | None
    parked_reason: str | None
    is_check_unanswered: bool


def request(control: Connection, source: str, vod_id: str) -> None:
    query = """
        insert into control.backfills (source, vod_id) values (%s, %s)
        on conflict (source) do update
        set requested_at = now(), not_before = now(), start_second = 0, state = 'waiting', problem = null
    """
    control.execute(query, [source, vod_id])


def follow(control: Connection, source: str, vod_id: str, start: int, wait: timedelta) -> None:
    """Have it added again after `wait`, as it is still recording."""
    query = """
        insert into control.backfills (source, vod_id, start_second, state, is_growing, not_before)
        values (%s, %s, %s, 'cataloged', true, now() + %s)
        on conflict (source) do update
        set is_growing = true, not_before = excluded.not_before, start_second = least(backfills.start_second, %s)
    """
    control.execute(query, [source, vod_id, start, wait, start])


def due(control: Connection) -> list[Request]:
    """Those that have not been tried come first, the latest first."""
    query = """
        select * from control.backfills where (state = 'waiting' or is_growing) and not_before <= now()
        order by problem is not null, requested_at desc
    """
    return records(control, Request, query)


def settle(control: Connection, asked: Request, problem: str | None, *, is_growing: bool = False) -> None:
    """A request that has been repeated meanwhile stays waiting."""
    query = """
        update control.backfills set state = %s, problem = %s, is_growing = %s where source = %s and requested_at = %s
    """
    control.execute(
        query, ["failed" if problem else "cataloged", problem, is_growing, asked.source, asked.requested_at]
    )


def postpone(control: Connection, asked: Request, problem: str) -> None:
    query = """
        update control.backfills
        set problem = %s, not_before = now() + control.backoff(now() - requested_at, '15 seconds', '3 minutes')
        where source = %s and requested_at = %s
    """
    control.execute(query, [problem, asked.source, asked.requested_at])


def drop(control: Connection, source: str) -> None:
    control.execute("delete from control.backfills where source = %s", [source])


def count_troubled(control: Connection) -> int:
    return int(scalar(control, "select count(*) from control.backfills where problem is not null"))


def recent(control: Connection) -> list[Progress]:
    """The latest ten, and all that have a problem."""
    query = """
        select *,
            vod_id in (select vod_id from control.check_requests where retry_at is not null) as is_check_unanswered
        from (select *, row_number() over (order by requested_at desc) as place from control.backfills) as backfills,
        lateral (
            select count(*) as chunks, count(*) filter (where state = 'done') as done,
                count(published_at) as searchable,
                count(*) filter (where is_failing) as failing, coalesce(sum(matchups), 0) as matchups,
                max(error_message) filter (where state <> 'done' or is_failing) as error_message,
                max(parked_reason) as parked_reason
            from ops.chunks where chunks.vod_id = backfills.vod_id
        ) as progress
        where place <= 10 or problem is not null
        order by requested_at desc limit 100
    """
    return records(control, Progress, query)
