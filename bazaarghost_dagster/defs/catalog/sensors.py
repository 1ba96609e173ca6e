from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.defs.catalog.jobs import add_video_job, catalog_job, discover_job
from bazaarghost_dagster.defs.conventions import RUNNING
from bazaarghost_dagster.defs.live.jobs import subscribe_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.pacing import may_start
from bazaarghost_dagster.pipeline.catalog.streamers import is_discovery_overdue
from bazaarghost_dagster.pipeline.catalog.subscriptions import are_subscriptions_stale
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores.control import backfills, streamers


@dg.sensor(
    jobs=[discover_job, catalog_job, add_video_job, subscribe_job], minimum_interval_seconds=10, default_status=RUNNING
)
def catalog_changes(context: dg.SensorEvaluationContext, stores: StoresParam) -> Iterator[dg.RunRequest]:
    """Starts what cannot wait for its schedule: a video asked for in the console, or a newly vetted streamer's list."""
    for request in backfills.waiting(stores.control):
        yield dg.RunRequest(request.run_key, jobs.video_config(request.source), job_name=jobs.ADD_VIDEO)
    if stores.home.settings(TwitchSettings).has_credentials:
        for job, is_due in (
            (jobs.DISCOVER, is_discovery_overdue(stores)),
            (jobs.CATALOG, streamers.has_never_listed(stores.control)),
            (jobs.SUBSCRIBE, are_subscriptions_stale(stores)),
        ):
            if is_due and may_start(context.instance, job):
                yield dg.RunRequest(job_name=job)
