"""Take work back from runs that have died."""

import dagster as dg

from bazaarghost_dagster.orchestration.liveness import fail_dead_runs
from bazaarghost_dagster.pipeline.scanning.recording import reclaim
from bazaarghost_dagster.pipeline.scanning.runners.selection import clear_orphans
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import leases


def reap(stores: Stores, instance: dg.DagsterInstance) -> None:
    """A lease ends when its run does, or else when its heartbeats stop."""
    fail_dead_runs(stores.home, instance)
    clear_orphans(stores.home)
    for holder in leases.holders(stores.control):
        run = instance.get_run_by_id(holder.run_id) if holder.run_id else None
        if holder.is_expired or (holder.run_id and (run is None or run.is_finished)):
            if holder.lane == "live":
                leases.release(stores.control, holder.lease_id)  # It ran many chunks at once, so none is blamed.
            else:
                reclaim(stores, holder.lease_id, holder.runner)
