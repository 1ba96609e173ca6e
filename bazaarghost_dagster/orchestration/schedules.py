"""Schedules that are on from the start, and never overlap their own runs."""

import dagster as dg
from dagster._core.definitions.unresolved_asset_job_definition import UnresolvedAssetJobDefinition

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.pacing import may_start
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings


def paced_schedule(
    job: UnresolvedAssetJobDefinition | dg.JobDefinition, cron: str, *, needs_twitch: bool = False
) -> dg.ScheduleDefinition:
    def evaluate(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if needs_twitch and not Home.from_environment().settings(TwitchSettings).has_credentials:
            return dg.SkipReason("TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET are not set.")
        if not may_start(context.instance, job.name):
            return dg.SkipReason("The last run is still going.")
        return dg.RunRequest()

    return dg.ScheduleDefinition(
        name=f"{job.name}_schedule",
        job=job,
        cron_schedule=cron,
        execution_timezone="UTC",
        execution_fn=evaluate,
        description=job.description,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
