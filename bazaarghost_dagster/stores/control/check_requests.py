"""`control.check_requests`: the VODs whose availability is to be checked ahead of the calendar.

A request is ticked off only at the revision that was read, so one made meanwhile is never lost.
"""

from collections.abc import Collection

from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


def add(control: Connection, vod_ids: Collection[str]) -> list[int]:
    """Returns the requests' revisions."""
    query = """
        insert into control.check_requests (vod_id)
        select vod_id from control.vods where vod_id = any(%s) order by vod_id
        on conflict (vod_id) do update set revision = excluded.revision returning revision
    """
    return column(control, query, [list(vod_ids)])


def waiting(control: Connection, *, backing_off_too: bool = False) -> dict[str, int]:
    """Revisions by VOD."""
    query = "select * from control.check_requests where %s or coalesce(retry_at <= now(), true) order by since, vod_id"
    return {row["vod_id"]: row["revision"] for row in control.execute(query, [backing_off_too])}


def back_off(control: Connection, vod_ids: Collection[str]) -> None:
    """One that has waited a day is no outage's doing, and is asked hourly."""
    query = """
        update control.check_requests
        set retry_at = now() + case when since < now() - interval '1 day' then interval '1 hour'
            else control.backoff(now() - since, '5 seconds', '5 minutes') end
        where vod_id = any(%s)
    """
    control.execute(query, [list(vod_ids)])


def count_unanswered(control: Connection) -> int:
    return int(scalar(control, "select count(*) from control.check_requests where retry_at is not null"))


def ask_now(control: Connection) -> None:
    control.execute("update control.check_requests set retry_at = now() where retry_at is not null")


def tick_off(control: Connection, revisions: Collection[int]) -> None:
    control.execute("delete from control.check_requests where revision = any(%s)", [list(revisions)])
