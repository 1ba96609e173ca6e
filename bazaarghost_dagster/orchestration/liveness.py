"""Tell a dead run from a slow one. Dagster's default launcher cannot, and would leave it "started" for ever.

Each run holds a file lock, which the system drops when its process dies or the machine restarts.
"""

import time
from contextlib import ExitStack

import dagster as dg

from bazaarghost_dagster.base.home import Home

_LAUNCHED = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_STARTUP_SECONDS = 180
_PREFIX = "run-"
# A run's last events are written after its resources close, so the lock is kept until the next run or the exit.
_held = ExitStack()


def show_alive(home: Home, run_id: str) -> None:
    _held.close()
    _held.enter_context(home.lock(_PREFIX + run_id))


def fail_dead_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """Mark as failed the runs whose process is gone."""
    began = {path.name.removeprefix(_PREFIX): path for path in home.folder("locks").glob(f"{_PREFIX}*")}
    ended = {run_id for run_id, path in began.items() if not home.is_locked(path.name)}
    for record in instance.get_run_records(dg.RunsFilter(statuses=_LAUNCHED)):
        run = record.dagster_run
        never_began = run.run_id not in began and time.time() - record.update_timestamp.timestamp() > _STARTUP_SECONDS
        if run.run_id in ended or never_began:
            instance.report_run_failed(run, "The run's process is gone.")
    for run_id in ended:
        began[run_id].unlink(missing_ok=True)
