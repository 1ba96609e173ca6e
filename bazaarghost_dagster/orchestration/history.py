"""Bound Dagster's history of runs, which it never trims by itself."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.backfills import unfinished_backfill_ids

FINISHED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def trim_runs(instance: dg.DagsterInstance, days: int, most: int) -> int:
    """Delete finished runs past either limit, except each job's last and those of a backfill under way."""
    too_old = dg.RunsFilter(statuses=FINISHED, updated_before=datetime.now(UTC) - timedelta(days=days))
    records = list(instance.get_run_records(too_old))
    if (excess := instance.get_runs_count(dg.RunsFilter(statuses=FINISHED)) - most) > 0:
        records += instance.get_run_records(dg.RunsFilter(statuses=FINISHED), limit=excess, ascending=True)
    runs = {record.dagster_run.run_id: record.dagster_run for record in records}
    for job in {run.job_name for run in runs.values()}:
        runs.pop(instance.get_run_ids(dg.RunsFilter(job_name=job), limit=1)[0], None)
    backfills = unfinished_backfill_ids(instance)
    doomed = [run_id for run_id, run in runs.items() if run.tags.get(jobs.BACKFILL_TAG) not in backfills]
    for run_id in doomed:
        instance.delete_run(run_id)
    return len(doomed)
