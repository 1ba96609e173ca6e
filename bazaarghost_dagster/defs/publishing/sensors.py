from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.defs.conventions import RUNNING
from bazaarghost_dagster.defs.publishing.jobs import publish_job, withdraw_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.pacing import may_start
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.pipeline.publishing.site_facts import are_site_facts_stale
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.stores.control.incidents import LAKE_DAMAGED, open_keys
from bazaarghost_dagster.stores.control.unpublished import changes, is_publishing_due


@dg.sensor(jobs=[publish_job, withdraw_job], minimum_interval_seconds=4, default_status=RUNNING)
def publisher(context: dg.SensorEvaluationContext, stores: StoresParam) -> Iterator[dg.RunRequest]:
    """Publishes live results and removals at once, and the backlog's results in batches."""
    delay = stores.home.settings(PublishingSettings).publish_delay_seconds
    is_due = is_publishing_due(stores.control, delay) or are_site_facts_stale(stores.control)
    if is_due and may_start(context.instance, jobs.PUBLISH):
        yield dg.RunRequest(job_name=jobs.PUBLISH, tags=jobs.URGENT)
    is_stuck = LAKE_DAMAGED in open_keys(stores.control) and any(each.urgent for each in changes(stores.control))
    if is_stuck and may_start(context.instance, jobs.WITHDRAW):
        yield dg.RunRequest(job_name=jobs.WITHDRAW, tags=jobs.URGENT)


@dg.sensor(minimum_interval_seconds=120, default_status=RUNNING)
def visitors_inbox(stores: StoresParam) -> dg.SkipReason:
    """Collects visitors' reports, and browsers' requests to follow a name."""
    try:
        return dg.SkipReason(f"Collected {drain_reports(stores)} reports.")
    except GhostError as error:
        return dg.SkipReason(str(error))
