"""Take work back from runs that have died. Dagster's default launcher would leave them "started" for ever.

Each run holds a file lock, which the system drops when its process dies or the machine restarts.
"""

import time
from contextlib import ExitStack

import dagster as dg
from dagster import DagsterRunStatus as Status

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.recording import reclaim
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import leases

_LAUNCHED = [Status.NOT_STARTED, Status.STARTING, Status.STARTED, Status.CANCELING]
_STARTUP_SECONDS = 180
_PREFIX = "run-"
# A run's last events are written after its resources close, so the lock is kept until the next run or the exit.
_held = ExitStack()


def show_alive(home: Home, run_id: str) -> None:
    _held.close()
    _held.enter_context(home.lock(_PREFIX + run_id))


def reap(stores: Stores, instance: dg.DagsterInstance) -> None:
    """A lease ends when its run does, or else when its heartbeats stop."""
    _fail_dead_runs(stores.home, instance)
    for holder in leases.holders(stores.control):
        run = instance.get_run_by_id(holder.run_id) if holder.run_id else None
        if holder.is_expired or (holder.run_id and (run is None or run.is_finished)):
            if holder.lane == "live":
                leases.release(stores.control, holder.lease_id)  # It ran many chunks at once, so none is blamed.
            else:
                reclaim(stores, holder.lease_id, holder.runner)


def _fail_dead_runs(home: Home, instance: dg.DagsterInstance) -> None:
    began = {path.name.removeprefix(_PREFIX): path for path in home.folder("locks").glob(f"{_PREFIX}*")}
    ended = {run_id for run_id, path in began.items() if not home.is_locked(path.name)}
    for record in instance.get_run_records(dg.RunsFilter(statuses=_LAUNCHED)):
        run = record.dagster_run
        never_began = run.run_id not in began and time.time() - record.update_timestamp.timestamp() > _STARTUP_SECONDS
        if run.run_id in ended or never_began:
            instance.report_run_failed(run, "The run's process is gone.")
    for run_id in ended:
        began[run_id].unlink(missing_ok=True)
