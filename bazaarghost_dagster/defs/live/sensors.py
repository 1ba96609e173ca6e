from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.defs.conventions import RUNNING
from bazaarghost_dagster.defs.live.jobs import look_job, poll_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.pacing import may_start
from bazaarghost_dagster.pipeline.catalog import live
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings

# Short, so that one channel whose looks keep failing cannot hold up the others.
_LONGEST_WAIT_SECONDS = 30


@dg.sensor(jobs=[look_job, poll_job], minimum_interval_seconds=4, default_status=RUNNING)
def live_sentinel(context: dg.SensorEvaluationContext, stores: StoresParam) -> Iterator[dg.RunRequest]:
    """Looks at a channel after an event, after a poll finds it changed, and when its next window is recorded."""
    if not stores.home.settings(TwitchSettings).has_credentials:
        return
    if (due := live.next_batch(stores)) and may_start(context.instance, jobs.LOOK, _LONGEST_WAIT_SECONDS):
        yield dg.RunRequest(job_name=jobs.LOOK, run_config=jobs.catalog_config(due, live.RECENT_DAYS), tags=jobs.URGENT)
    if live.is_poll_due(stores) and may_start(context.instance, jobs.POLL):
        yield dg.RunRequest(job_name=jobs.POLL)
