"""Take work back from runs that have died."""

import dagster as dg

from bazaarghost_dagster.orchestration.jobs import LEASE_TAG
from bazaarghost_dagster.orchestration.liveness import fail_dead_runs
from bazaarghost_dagster.pipeline.scanning import leases
from bazaarghost_dagster.pipeline.scanning.recording import reclaim
from bazaarghost_dagster.pipeline.scanning.runners.selection import clear_orphans
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.postgres.connection import Row


def reap(stores: Stores, instance: dg.DagsterInstance) -> None:
    """A lease ends when its run does, or else when its heartbeats stop."""
    fail_dead_runs(stores.home, instance)
    clear_orphans(stores.home)
    for lease in leases.standing(stores.control):
        if _is_over(lease, instance):
            reclaim(stores.control, lease["lease_id"], stores.home.settings(SchedulingSettings))


def _is_over(lease: Row, instance: dg.DagsterInstance) -> bool:
    if lease["run_id"]:
        run = instance.get_run_by_id(lease["run_id"])
        return bool(lease["expired"] or run is None or run.is_finished)
    # Nothing beats for a run that is still queued or starting, however long a busy machine takes over that.
    runs = instance.get_runs(dg.RunsFilter(tags={LEASE_TAG: lease["lease_id"]}), limit=1)
    return runs[0].is_finished if runs else bool(lease["expired"])
