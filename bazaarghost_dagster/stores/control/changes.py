"""Two to-do lists of VODs: those to publish again, and those whose availability to check.

An entry is ticked off only at the revision that was read, so a change made meanwhile is never lost.
"""

from collections.abc import Collection, Mapping
from typing import Literal

from psycopg import sql

from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

ToDoList = Literal["unpublished", "check_requests"]


def mark_unpublished(control: Connection, vod_ids: Collection[str], *, urgent: bool) -> None:
    control.execute(
        """
        insert into control.unpublished (vod_id, urgent)
        select vod_id, %s from control.vods where vod_id = any(%s) order by vod_id
        on conflict (vod_id) do update set revision = excluded.revision, urgent = unpublished.urgent or excluded.urgent
        """,
        [urgent, list(vod_ids)],
    )


def request_checks(control: Connection, vod_ids: Collection[str]) -> dict[str, int]:
    """Returns the requests' revisions by VOD."""
    requests = control.execute(
        """
        insert into control.check_requests (vod_id)
        select vod_id from control.vods where vod_id = any(%s) order by vod_id
        on conflict (vod_id) do update set revision = excluded.revision
        returning vod_id, revision
        """,
        [list(vod_ids)],
    )
    return {row["vod_id"]: row["revision"] for row in requests}


def retry_checks(control: Connection, vod_ids: Collection[str]) -> None:
    """Ask again after half as long as each request has waited, within five seconds and an hour."""
    control.execute(
        """
        update control.check_requests
        set retry_at = now() + least(greatest((now() - since) / 2, interval '5 seconds'), interval '1 hour')
        where vod_id = any(%s)
        """,
        [list(vod_ids)],
    )


def is_publishing_due(control: Connection, delay_seconds: float) -> bool:
    """While the backlog is being scanned, its results gather for `delay_seconds`, to share the cost of one run."""
    return bool(
        scalar(
            control,
            """
            with waiting as (
                select since from control.unpublished
                union all select since from control.check_requests where retry_at is null
            )
            select exists (select from control.unpublished where urgent)
                or exists (select from control.check_requests where retry_at <= now())
                or exists (select from waiting where since < now() - make_interval(secs => %s))
                or exists (select from waiting)
                    and not exists (select from control.leases where lane = 'backlog')
                    and not exists (
                        select from control.chunks join control.active_vods using (vod_id)
                        where state = 'pending' and lane = 'backlog' and not_before <= now()
                    )
            """,
            [delay_seconds],
        )
    )


def read_list(control: Connection, name: ToDoList) -> dict[str, int]:
    """Revisions by VOD: the urgent first, then the longest waiting."""
    order = sql.SQL("urgent desc, since, vod_id" if name == "unpublished" else "since, vod_id")
    query = sql.SQL("select vod_id, revision from {} order by {}").format(sql.Identifier("control", name), order)
    return {row["vod_id"]: row["revision"] for row in control.execute(query)}


def tick_off(control: Connection, name: ToDoList, revisions: Mapping[str, int]) -> None:
    query = sql.SQL("delete from {} where vod_id = any(%s) and revision = any(%s)")
    control.execute(query.format(sql.Identifier("control", name)), [list(revisions), list(revisions.values())])
