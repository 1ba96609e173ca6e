"""What only Dagster's run history can tell: whether a job may start again, and which keep failing."""

import re
import time
from itertools import takewhile

import dagster as dg

from bazaarghost_dagster.base.backoff import backoff
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.history import FINISHED
from bazaarghost_dagster.pipeline.health.kinds import JOB_FAILING
from bazaarghost_dagster.stores.control import incidents
from bazaarghost_dagster.stores.postgres.connection import Connection

_TWITCH_JOBS = (jobs.DISCOVER, jobs.CATALOG, jobs.SUBSCRIBE, jobs.POLL)
_PUBLISHING_JOBS = (jobs.SWEEP, jobs.REPUBLISH)
UPKEEP_JOBS = (jobs.BACK_UP, jobs.REPAIR, jobs.CAP_ARCHIVE, jobs.COMPACT_LAKE, jobs.TIDY_LAKE, jobs.TIDY_HISTORY)
# No schedule tries these again, so a success of the job that includes them counts as theirs.
_PART_OF = {jobs.SUBSCRIBE: jobs.DISCOVER, jobs.COMPACT_LAKE: jobs.TIDY_LAKE}
_FAILURES_IN_A_ROW = 3
_FIRST_WAIT_SECONDS = 4
_RUNS_CONSIDERED = 9


def may_start(instance: dg.DagsterInstance, job: str, longest_wait_seconds: int = 300) -> bool:
    """Not while the job's last run is going, and after failures only with exponential backoff."""
    recent = instance.get_run_records(dg.RunsFilter(job_name=job), limit=_RUNS_CONSIDERED)
    if not all(record.dagster_run.is_finished for record in recent):
        return False
    failures = len(list(takewhile(lambda record: record.dagster_run.is_failure, recent)))
    wait = backoff(failures, _FIRST_WAIT_SECONDS, longest_wait_seconds)
    return not recent or time.time() - recent[0].update_timestamp.timestamp() >= wait


def review_runs(control: Connection, instance: dg.DagsterInstance) -> None:
    """Refused credentials and an outage of the search database fail jobs too, but have incidents of their own."""
    already_open = incidents.open_keys(control)
    failure = next(filter(None, (_repeated_failure(instance, job) for job in _TWITCH_JOBS)), None)
    if not (failure and incidents.TWITCH_AUTH in already_open):
        incidents.set_incident(control, incidents.CATALOG_FAILING, failure)
    for job in (*_PUBLISHING_JOBS, *UPKEEP_JOBS, jobs.FOLLOW, jobs.MEASURE):
        failure = _repeated_failure(instance, job)
        if not (failure and job in _PUBLISHING_JOBS and incidents.PUBLISHING_FAILED in already_open):
            incidents.set_incident(control, f"{JOB_FAILING}:{job}", failure)


def _repeated_failure(instance: dg.DagsterInstance, job: str) -> str | None:
    runs = instance.get_run_records(dg.RunsFilter(job_name=job, statuses=FINISHED), limit=_FAILURES_IN_A_ROW)
    if sum(run.dagster_run.is_failure for run in runs) < _FAILURES_IN_A_ROW:
        return None
    if whole := _PART_OF.get(job):
        succeeded = [dg.DagsterRunStatus.SUCCESS]
        if instance.get_runs_count(
            dg.RunsFilter(job_name=whole, statuses=succeeded, updated_after=runs[0].update_timestamp)
        ):
            return None
    return f"The last {_FAILURES_IN_A_ROW} runs of {job} failed: {_cause(instance, runs[0].dagster_run)}"


def _cause(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE):
        if error := entry.get_dagster_event().step_failure_data.error:
            # Dagster wraps what an asset raises, and puts the class before its message.
            return re.sub(r"^[\w.]+: ", "", (error.cause or error).message.strip())
    return "The run was cancelled or died; see the Dagster UI."
