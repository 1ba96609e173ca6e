from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.defs.live.jobs import look_job, poll_job
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.pacing import may_start
from bazaarghost_dagster.orchestration.resources import StoresParam
from bazaarghost_dagster.pipeline.catalog import live
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores.control import inbox


@dg.sensor(jobs=[look_job, poll_job], minimum_interval_seconds=4, default_status=dg.DefaultSensorStatus.RUNNING)
def live_sentinel(context: dg.SensorEvaluationContext, stores: StoresParam) -> Iterator[dg.RunRequest]:
    """Looks at a channel after an event, after a poll finds it changed, and when its next window is recorded."""
    inbox.drain(stores.control)
    if not stores.home.settings(TwitchSettings).has_credentials:
        return
    if live.is_look_due(stores.control) and may_start(context.instance, jobs.LOOK):
        config = jobs.streamers_config(live.begin_looks(stores.control), live=True)
        yield dg.RunRequest(job_name=jobs.LOOK, run_config=config, tags={"dagster/priority": "10"})
    if live.is_poll_due(stores) and may_start(context.instance, jobs.POLL):
        yield dg.RunRequest(job_name=jobs.POLL)
