"""Take work back from runs that have died."""

import dagster as dg

from bazaarghost_dagster.orchestration.liveness import fail_dead_runs
from bazaarghost_dagster.runners.selection import clear_orphans
from bazaarghost_dagster.scanning import leases
from bazaarghost_dagster.scanning.recording import reclaim
from bazaarghost_dagster.scanning.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores


def reap(stores: Stores, instance: dg.DagsterInstance) -> None:
    """A lease ends when its run does, or else when its heartbeats stop."""
    fail_dead_runs(stores.home, instance)
    clear_orphans(stores.home)
    holders = leases.holders(stores.control)
    runs = instance.get_runs(dg.RunsFilter(run_ids=holders)) if holders else []
    for lease_id in leases.lapsed(stores.control, [run.run_id for run in runs if run.is_finished]):
        reclaim(stores.control, lease_id, stores.home.settings(SchedulingSettings))
