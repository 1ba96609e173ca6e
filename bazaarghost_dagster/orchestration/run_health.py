"""The daemon's part: a sign of life, and what only its run history can tell."""

import re

import dagster as dg

from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.pipeline.health.alerts import watch
from bazaarghost_dagster.pipeline.health.alerts.conditions import LAST_WATCH
from bazaarghost_dagster.pipeline.health.backfills import settle_backfill, waiting_backfills
from bazaarghost_dagster.pipeline.health.kinds import CATALOG_FAILING, JOB_FAILING
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.control.incidents import PUBLISHING_FAILED, TWITCH_AUTH, close_incident, open_incident
from bazaarghost_dagster.stores.postgres.connection import Connection

_TWITCH_JOBS = (jobs.DISCOVER, jobs.CATALOG, jobs.SUBSCRIBE, jobs.POLL, jobs.LOOK)
_PUBLISHING_JOBS = (jobs.SWEEP, jobs.REPUBLISH)
UPKEEP_JOBS = ("cap_archive", "tidy_lake", "tidy_history")
_FAILURES_IN_A_ROW = 3
_UNWATCHED_SECONDS = 40
_ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def keep_watch(stores: Stores, instance: dg.DagsterInstance) -> None:
    key_values.note(stores.control, DAEMON_HEARTBEAT)
    _settle_backfills(stores.control, instance)
    _judge_twitch_jobs(stores.control, instance)
    _judge_other_jobs(stores.control, instance)
    if key_values.age(stores.control, LAST_WATCH) > _UNWATCHED_SECONDS:
        watch(stores.home)


def _settle_backfills(control: Connection, instance: dg.DagsterInstance) -> None:
    for backfill in waiting_backfills(control):
        wanted = jobs.video_config(backfill["source"])["ops"]
        later = dg.RunsFilter(job_name=jobs.ADD_VIDEO, statuses=_ENDED, updated_after=backfill["requested_at"])
        if run := next((run for run in instance.get_runs(later) if run.run_config.get("ops") == wanted), None):
            settle_backfill(control, backfill, None if run.is_success else _cause(instance, run))


def _judge_twitch_jobs(control: Connection, instance: dg.DagsterInstance) -> None:
    for job in _TWITCH_JOBS:
        if failure := _repeated_failure(instance, job):
            # Refused credentials fail every one of these jobs, and have an incident of their own.
            if not _is_open(control, TWITCH_AUTH):
                open_incident(control, CATALOG_FAILING, failure)
            return
    close_incident(control, CATALOG_FAILING)


def _judge_other_jobs(control: Connection, instance: dg.DagsterInstance) -> None:
    for job in (*_PUBLISHING_JOBS, *UPKEEP_JOBS):
        key = f"{JOB_FAILING}:{job}"
        if not (failure := _repeated_failure(instance, job)):
            close_incident(control, key)
        # An outage of the search database has an incident of its own.
        elif job not in _PUBLISHING_JOBS or not _is_open(control, PUBLISHING_FAILED):
            open_incident(control, key, failure)


def _repeated_failure(instance: dg.DagsterInstance, job: str) -> str | None:
    runs = instance.get_runs(dg.RunsFilter(job_name=job, statuses=_ENDED), limit=_FAILURES_IN_A_ROW)
    if sum(run.is_failure for run in runs) < _FAILURES_IN_A_ROW:
        return None
    return f"The last {_FAILURES_IN_A_ROW} runs of {job} failed: {_cause(instance, runs[0])}"


def _is_open(control: Connection, key: str) -> bool:
    return bool(scalar(control, "select true from control.incidents where key = %s and closed_at is null", [key]))


def _cause(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE):
        if error := entry.get_dagster_event().step_failure_data.error:
            # Dagster wraps what an asset raises, and puts the class before its message.
            return re.sub(r"^[\w.]+: ", "", (error.cause or error).message.strip())
    return "The run was cancelled or died; see the Dagster UI."
