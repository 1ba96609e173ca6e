from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.defs.catalog.jobs import add_requested_job, catalog_job, discover_job
from bazaarghost_dagster.defs.conventions import RUNNING
from bazaarghost_dagster.defs.live.jobs import subscribe_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.pacing import may_start
from bazaarghost_dagster.pipeline.catalog.clients import platforms_in_use
from bazaarghost_dagster.pipeline.catalog.streamers import is_discovery_overdue
from bazaarghost_dagster.pipeline.catalog.subscriptions import are_subscriptions_stale
from bazaarghost_dagster.pipeline.catalog.unfinished import is_catalog_due
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores.control import backfills

_LONGEST_WAIT_SECONDS = 180


@dg.sensor(
    jobs=[discover_job, catalog_job, add_requested_job, subscribe_job],
    minimum_interval_seconds=10,
    default_status=RUNNING,
)
def catalog_changes(context: dg.SensorEvaluationContext, stores: StoresParam) -> Iterator[dg.RunRequest]:
    """Starts what cannot wait for its schedule: videos asked for, a new streamer, and what an outage broke off."""
    control, has_twitch = stores.control, stores.home.settings(TwitchSettings).has_credentials
    for job, is_due in (
        (jobs.ADD_REQUESTED, backfills.due(control)),
        (jobs.DISCOVER, has_twitch and is_discovery_overdue(stores)),
        (jobs.CATALOG, any(each.is_set_up for each in platforms_in_use(stores, None)) and is_catalog_due(control)),
        (jobs.SUBSCRIBE, has_twitch and are_subscriptions_stale(stores)),
    ):
        if is_due and may_start(context.instance, job, _LONGEST_WAIT_SECONDS):
            yield dg.RunRequest(job_name=job)
