"""`control.leases`. A lease is one run's hold on some chunks. It lapses without heartbeats, and they go back."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import uuid4

from bazaarghost_dagster.base.records import Lane
from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.control.database import records
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Lease:
    id: str
    lane: Lane
    runner: str
    chunk_keys: tuple[str, ...]


@dataclass(frozen=True)
class Holder:
    lease_id: str
    run_id: str | None
    runner: str
    is_expired: bool


def claim(
    control: Connection, chunk_keys: Collection[str], lane: Lane, runner: str, seconds: float, run_id: str | None = None
) -> Lease | None:
    """Lease those of the chunks that are neither done nor held, in the order given."""
    query = """
        insert into control.leases (lease_id, lane, runner, run_id, expires_at)
        values (%s, %s, %s, %s, now() + make_interval(secs => %s))
    """
    lease_id = str(uuid4())
    with control.transaction():
        control.execute(query, [lease_id, lane, runner, run_id, seconds])
        if won := chunks.assign(control, chunk_keys, lease_id):
            return Lease(lease_id, lane, runner, tuple(key for key in chunk_keys if key in won))
        release(control, lease_id)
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
    query = "select lease_id::text, run_id, runner, expires_at < now() as is_expired from control.leases"
    return records(control, Holder, query)
