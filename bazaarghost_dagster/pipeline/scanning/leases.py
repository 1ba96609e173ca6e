"""A lease is one run's hold on some chunks. It lapses without heartbeats, and the chunks go back to be reassigned."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection, Row

Lane = Literal["live", "backlog"]


@dataclass(frozen=True)
class Lease:
    id: str
    lane: Lane
    runner: str
    chunk_keys: tuple[str, ...]


def grant(control: Connection, chunk_keys: Collection[str], lane: Lane, runner: str, seconds: float) -> Lease | None:
    """Lease those of the chunks that are pending, in the order given."""
    with control.transaction():
        free = set(
            column(
                control,
                "select chunk_key from control.chunks where chunk_key = any(%s) and state = 'pending' "
                "for update skip locked",
                [list(chunk_keys)],
            )
        )
        if not free:
            return None
        lease_id = scalar(
            control,
            "insert into control.leases (lane, runner, expires_at) "
            "values (%s, %s, now() + make_interval(secs => %s)) returning lease_id::text",
            [lane, runner, seconds],
        )
        control.execute(
            "update control.chunks set state = 'leased', lease_id = %s, percent = 0 where chunk_key = any(%s)",
            [lease_id, list(free)],
        )
    return Lease(lease_id, lane, runner, tuple(key for key in chunk_keys if key in free))


def take_up(control: Connection, lease_id: str, run_id: str, order: Collection[str], seconds: float) -> Lease | None:
    """Give a granted lease to the run that will do its work; None if it has lapsed or belongs to another run."""
    row = control.execute(
        "update control.leases set run_id = %s, expires_at = now() + make_interval(secs => %s) "
        "where lease_id = %s and run_id is null returning lane, runner",
        [run_id, seconds, lease_id],
    ).fetchone()
    if row is None:
        return None
    held = set(column(control, "select chunk_key from control.chunks where lease_id = %s", [lease_id]))
    return Lease(lease_id, row["lane"], row["runner"], tuple(key for key in order if key in held))


def renew(control: Connection, lease_id: str, seconds: float) -> bool:
    """Returns whether the lease was still held."""
    renewed = control.execute(
        "update control.leases set expires_at = now() + make_interval(secs => %s) where lease_id = %s",
        [seconds, lease_id],
    )
    return renewed.rowcount > 0


def release(control: Connection, lease_id: str) -> None:
    """End the lease; its unfinished chunks are pending again, with no attempt counted."""
    with control.transaction():
        control.execute(
            "update control.chunks set state = 'pending', lease_id = null, percent = 0 where lease_id = %s", [lease_id]
        )
        control.execute("delete from control.leases where lease_id = %s", [lease_id])


def standing(control: Connection) -> list[Row]:
    return control.execute(
        "select lease_id::text, run_id, expires_at < now() as expired from control.leases"
    ).fetchall()
