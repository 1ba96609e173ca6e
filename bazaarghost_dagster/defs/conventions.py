"""What the stages' jobs, schedules and assets have in common."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import dagster as dg

from bazaarghost_dagster.orchestration.jobs import JOB_TAG
from bazaarghost_dagster.orchestration.run_health import may_start

HOURLY = dg.FreshnessPolicy.time_window(fail_window=timedelta(hours=6), warn_window=timedelta(hours=3))

Materialized = dg.MaterializeResult[None]


def asset_job(name: str, selection: Any, description: str, **options: Any) -> Any:
    return dg.define_asset_job(name, selection, description=description, tags={JOB_TAG: name}, **options)


def op_job(name: str) -> Callable[[Callable[..., None]], dg.JobDefinition]:
    """Make a function the one op of a job, for work that is not the making of an asset."""

    def as_job(function: Callable[..., None]) -> dg.JobDefinition:
        op = dg.op(out=dg.Out(dg.Nothing))(function)
        return dg.GraphDefinition(name, node_defs=[op]).to_job(description=op.description, tags={JOB_TAG: name})

    return as_job


def schedule(job: Any, cron: str) -> dg.ScheduleDefinition:
    """On from the start. It skips a turn while the job's last run is still going."""
    return dg.ScheduleDefinition(
        name=f"{job.name}_schedule",
        job=job,
        cron_schedule=cron,
        execution_timezone="UTC",
        should_execute=lambda context: may_start(context.instance, job.name),
        description=job.description,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
