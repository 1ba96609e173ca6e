from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.defs.conventions import RUNNING
from bazaarghost_dagster.defs.live.jobs import follow_job, poll_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.pacing import may_start
from bazaarghost_dagster.pipeline.catalog import live
from bazaarghost_dagster.pipeline.live import following
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores.control import leases

# Short, as followers wait meanwhile.
_LONGEST_WAIT_SECONDS = 30


@dg.sensor(jobs=[follow_job, poll_job], minimum_interval_seconds=8, default_status=RUNNING)
def live_sentinel(context: dg.SensorEvaluationContext, stores: StoresParam) -> Iterator[dg.RunRequest]:
    """Starts the live run while a vetted channel is live or has changed. Otherwise it has Twitch polled."""
    if not stores.home.settings(TwitchSettings).has_credentials or leases.is_following_live(stores.control):
        return
    if following.is_needed(stores.control):
        if may_start(context.instance, jobs.FOLLOW, _LONGEST_WAIT_SECONDS):
            yield dg.RunRequest(job_name=jobs.FOLLOW, tags=jobs.URGENT)
    elif live.is_poll_due(stores) and may_start(context.instance, jobs.POLL):
        yield dg.RunRequest(job_name=jobs.POLL)
