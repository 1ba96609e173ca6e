"""What starts the jobs that cannot wait for a schedule. A tick costs more than all its queries, so there is one sensor.

It only decides: it reads our own Postgres, and changes nothing.
"""

import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import dagster as dg

from bazaarghost_dagster.defs.accuracy.jobs import measure_job
from bazaarghost_dagster.defs.cards.jobs import cards_job
from bazaarghost_dagster.defs.catalog import jobs as catalog
from bazaarghost_dagster.defs.live import jobs as live
from bazaarghost_dagster.defs.notifying.jobs import notify_job
from bazaarghost_dagster.defs.publishing import jobs as publishing
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.defs.scanning.jobs import scan_job
from bazaarghost_dagster.defs.scanning.sensors import KEYS_CHECKED, next_scans
from bazaarghost_dagster.defs.upkeep import jobs as upkeep
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.housekeeping import is_house_kept
from bazaarghost_dagster.orchestration.run_health import may_start
from bazaarghost_dagster.pipeline.catalog.clients import platforms_in_use
from bazaarghost_dagster.pipeline.catalog.preview_queue import is_background_due
from bazaarghost_dagster.pipeline.catalog.streamers import is_discovery_overdue
from bazaarghost_dagster.pipeline.catalog.subscriptions import are_subscriptions_stale
from bazaarghost_dagster.pipeline.catalog.unfinished import is_catalog_due
from bazaarghost_dagster.pipeline.live import following
from bazaarghost_dagster.pipeline.notifying import delivery
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.pipeline.publishing.site_facts import are_site_facts_stale
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores.control import leases, unpublished, waiting_work

_JOBS = [
    *(catalog.discover_job, catalog.catalog_job, catalog.catalog_video, catalog.preview_job, cards_job, measure_job),
    *(live.subscribe_job, live.poll_job, live.follow, scan_job),
    *(publishing.publish_job, publishing.sweep_job, publishing.republish_job, notify_job),
    *(job for job in vars(upkeep).values() if isinstance(job, dg.JobDefinition)),
]
_LAST_IN_LINE = {"dagster/priority": "-10"}
# A button that was pressed while the daemon was down must not take effect days later.
_JOB_REQUESTS_LAST = timedelta(hours=1)


# The daemon looks at its sensors every five seconds, so this comes to ten.
@dg.sensor(jobs=_JOBS, minimum_interval_seconds=8, default_status=dg.DefaultSensorStatus.RUNNING)
def due_work(context: dg.SensorEvaluationContext, stores: StoresParam) -> dg.SensorResult:
    """Starts what the operator asks for, the live run, scans, publications, deliveries, cataloging and previews."""
    scans, key_changes = next_scans(context, stores)
    requests = [*_buttons_pressed(stores), *_due_jobs(context, stores), *scans]
    return dg.SensorResult(requests, dynamic_partitions_requests=key_changes, cursor=KEYS_CHECKED)


def _due_jobs(context: dg.SensorEvaluationContext, stores: StoresParam) -> Iterator[dg.RunRequest]:
    control, has_twitch = stores.control, stores.home.settings(TwitchSettings).has_credentials
    # The live run delivers by itself.
    is_following = leases.is_following_live(control)
    must_follow = has_twitch and not is_following and following.is_needed(control)
    delay = stores.home.settings(PublishingSettings).publish_delay_seconds
    is_preview_asked = bool(waiting_work.due(control, "preview"))
    for job, is_due, longest_wait, tags in (
        (jobs.FOLLOW, must_follow, 120, jobs.URGENT),
        (
            jobs.PUBLISH,
            unpublished.is_publishing_due(control, delay) or are_site_facts_stale(control),
            300,
            jobs.URGENT,
        ),
        (jobs.NOTIFY, not is_following and delivery.is_due(stores), 300, jobs.URGENT),
        (jobs.DISCOVER, has_twitch and is_discovery_overdue(stores), 180, {}),
        (jobs.CATALOG, is_catalog_due(control) and any(p.is_set_up for p in platforms_in_use(stores, None)), 180, {}),
        (jobs.SUBSCRIBE, has_twitch and are_subscriptions_stale(stores), 180, {}),
        (jobs.ADD_VIDEO, bool(waiting_work.due(control, "video")), 180, {}),
        (jobs.PREVIEW, is_preview_asked or is_background_due(stores), 300, {} if is_preview_asked else _LAST_IN_LINE),
    ):
        if is_due and may_start(context.instance, job, longest_wait):
            yield dg.RunRequest(job_name=job, tags=tags)
    if not is_house_kept(stores.home):
        # Its last run may be dead with nobody to notice. So it is paced by the minute, and waits behind no other.
        key = f"{jobs.KEEP_HOUSE}@{time.time() // 60:.0f}"
        yield dg.RunRequest(key, job_name=jobs.KEEP_HOUSE, tags={**jobs.URGENT, jobs.JOB_TAG: key})


def _buttons_pressed(stores: StoresParam) -> Iterator[dg.RunRequest]:
    for work in waiting_work.due(stores.control, "job"):
        if datetime.now(UTC) - work.requested_at < _JOB_REQUESTS_LAST:
            key = f"job_requested:{work.subject}@{work.requested_at.timestamp()}"
            if work.subject == jobs.FORCE_SWEEP:
                yield dg.RunRequest(key, jobs.publish_config("all", force=True), job_name=jobs.SWEEP)
            else:
                yield dg.RunRequest(key, job_name=work.subject)
