"""What only Dagster's run history can tell: which jobs keep failing."""

import re

import dagster as dg

from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.history import FINISHED
from bazaarghost_dagster.pipeline.health.kinds import JOB_FAILING
from bazaarghost_dagster.stores.control.incidents import (
    CATALOG_FAILING,
    PUBLISHING_FAILED,
    TWITCH_AUTH,
    close_incident,
    open_incident,
    open_keys,
)
from bazaarghost_dagster.stores.postgres.connection import Connection

_TWITCH_JOBS = (jobs.DISCOVER, jobs.CATALOG, jobs.SUBSCRIBE, jobs.POLL)
_PUBLISHING_JOBS = (jobs.SWEEP, jobs.REPUBLISH)
UPKEEP_JOBS = (jobs.BACK_UP, jobs.REPAIR, jobs.CAP_ARCHIVE, jobs.COMPACT_LAKE, jobs.TIDY_LAKE, jobs.TIDY_HISTORY)
_FAILURES_IN_A_ROW = 3


def review_runs(control: Connection, instance: dg.DagsterInstance) -> None:
    _judge_twitch_jobs(control, instance)
    _judge_other_jobs(control, instance)


def _judge_twitch_jobs(control: Connection, instance: dg.DagsterInstance) -> None:
    for job in _TWITCH_JOBS:
        if failure := _repeated_failure(instance, job):
            # Refused credentials fail every one of these jobs, and have an incident of their own.
            if TWITCH_AUTH not in open_keys(control):
                open_incident(control, CATALOG_FAILING, failure)
            return
    close_incident(control, CATALOG_FAILING)


def _judge_other_jobs(control: Connection, instance: dg.DagsterInstance) -> None:
    for job in (*_PUBLISHING_JOBS, *UPKEEP_JOBS, jobs.FOLLOW):
        key = f"{JOB_FAILING}:{job}"
        if not (failure := _repeated_failure(instance, job)):
            close_incident(control, key)
        # An outage of the search database has an incident of its own.
        elif job not in _PUBLISHING_JOBS or PUBLISHING_FAILED not in open_keys(control):
            open_incident(control, key, failure)


def _repeated_failure(instance: dg.DagsterInstance, job: str) -> str | None:
    runs = instance.get_runs(dg.RunsFilter(job_name=job, statuses=FINISHED), limit=_FAILURES_IN_A_ROW)
    if sum(run.is_failure for run in runs) < _FAILURES_IN_A_ROW:
        return None
    return f"The last {_FAILURES_IN_A_ROW} runs of {job} failed: {_cause(instance, runs[0])}"


def _cause(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE):
        if error := entry.get_dagster_event().step_failure_data.error:
            # Dagster wraps what an asset raises, and puts the class before its message.
            return re.sub(r"^[\w.]+: ", "", (error.cause or error).message.strip())
    return "The run was cancelled or died; see the Dagster UI."
