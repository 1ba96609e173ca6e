"""`control.leases`. A lease is one run's hold on some chunks. It lapses without heartbeats, and they go back."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from bazaarghost_dagster.base.records import Lane
from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Lease:
    id: str
    lane: Lane  # `live` for the run that follows streams
    runner: str
    chunk_keys: tuple[str, ...]


@dataclass(frozen=True)
class Holder:
    lease_id: str
    run_id: str | None
    lane: Lane
    runner: str
    is_expired: bool


def begin(control: Connection, lane: Lane, runner: str, seconds: float, run_id: str | None) -> Lease:
    """It holds no chunk yet."""
    query = """
        insert into control.leases (lane, runner, run_id, expires_at)
        values (%s, %s, %s, now() + make_interval(secs => %s)) returning lease_id::text
    """
    return Lease(scalar(control, query, [lane, runner, run_id, seconds]), lane, runner, ())


def claim(
    control: Connection, chunk_keys: Collection[str], lane: Lane, runner: str, seconds: float, run_id: str | None = None
) -> Lease | None:
    """Lease those of the chunks that are neither done nor held, in the order given."""
    with control.transaction():
        lease = begin(control, lane, runner, seconds, run_id)
        if won := chunks.assign(control, chunk_keys, lease.id):
            return replace(lease, chunk_keys=tuple(key for key in chunk_keys if key in won))
        release(control, lease.id)
    return None


def renew(control: Connection, lease_id: str, seconds: float) -> bool:
    """Returns whether the lease was still held."""
    query = "update control.leases set expires_at = now() + make_interval(secs => %s) where lease_id = %s"
    return control.execute(query, [seconds, lease_id]).rowcount > 0


def release(control: Connection, lease_id: str) -> None:
    """End the lease. Its unfinished chunks are pending again, with no attempt counted."""
    with control.transaction():
        chunks.unassign(control, lease_id)
        control.execute("delete from control.leases where lease_id = %s", [lease_id])


def holders(control: Connection) -> list[Holder]:
    query = "select lease_id::text, run_id, lane, runner, expires_at < now() as is_expired from control.leases"
    return records(control, Holder, query)


def is_following_live(control: Connection) -> bool:
    return any(holder.lane == "live" for holder in holders(control))
