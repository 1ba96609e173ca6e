"""The daemon's part: a sign of life, and what only its run history can tell."""

import re

import dagster as dg

from bazaarghost_dagster.control import facts
from bazaarghost_dagster.control.database import scalar
from bazaarghost_dagster.control.incidents import TWITCH_AUTH, close_incident, open_incident
from bazaarghost_dagster.ops.alerts import watch
from bazaarghost_dagster.ops.alerts.conditions import LAST_WATCH
from bazaarghost_dagster.ops.backfills import settle_backfill, waiting_backfills
from bazaarghost_dagster.ops.kinds import CATALOG_FAILING
from bazaarghost_dagster.ops.problems import DAEMON_HEARTBEAT
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.postgres.connection import Connection
from bazaarghost_dagster.stores import Stores

_TWITCH_JOBS = (jobs.DISCOVER, jobs.CATALOG, jobs.SUBSCRIBE, jobs.POLL, jobs.LOOK)
_FAILURES_IN_A_ROW = 3
_UNWATCHED_SECONDS = 40
_ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def keep_watch(stores: Stores, instance: dg.DagsterInstance) -> None:
    facts.note(stores.control, DAEMON_HEARTBEAT)
    _settle_backfills(stores.control, instance)
    _judge_twitch_jobs(stores.control, instance)
    if facts.age(stores.control, LAST_WATCH) > _UNWATCHED_SECONDS:
        watch(stores.home)


def _settle_backfills(control: Connection, instance: dg.DagsterInstance) -> None:
    for backfill in waiting_backfills(control):
        wanted = jobs.video_config(backfill["source"])["ops"]
        later = dg.RunsFilter(job_name=jobs.ADD_VIDEO, statuses=_ENDED, updated_after=backfill["requested_at"])
        if run := next((run for run in instance.get_runs(later) if run.run_config.get("ops") == wanted), None):
            settle_backfill(control, backfill, None if run.is_success else _cause(instance, run))


def _judge_twitch_jobs(control: Connection, instance: dg.DagsterInstance) -> None:
    for job in _TWITCH_JOBS:
        runs = instance.get_runs(dg.RunsFilter(job_name=job, statuses=_ENDED), limit=_FAILURES_IN_A_ROW)
        if sum(run.is_failure for run in runs) == _FAILURES_IN_A_ROW:
            # Refused credentials fail every one of these jobs, and have an incident of their own.
            if not scalar(
                control, "select 1 from control.incidents where key = %s and closed_at is null", [TWITCH_AUTH]
            ):
                message = f"The last {_FAILURES_IN_A_ROW} runs of {job} failed: {_cause(instance, runs[0])}"
                open_incident(control, CATALOG_FAILING, message)
            return
    close_incident(control, CATALOG_FAILING)


def _cause(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE):
        if error := entry.get_dagster_event().step_failure_data.error:
            # Dagster wraps what an asset raises, and puts the class before its message.
            return re.sub(r"^[\w.]+: ", "", (error.cause or error).message.strip())
    return "The run was cancelled or died; see the Dagster UI."
