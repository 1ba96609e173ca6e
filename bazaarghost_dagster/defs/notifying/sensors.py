from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.defs.conventions import RUNNING
from bazaarghost_dagster.defs.notifying.jobs import notify_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.pacing import may_start
from bazaarghost_dagster.pipeline.notifying.delivery import is_due
from bazaarghost_dagster.stores.control import leases


@dg.sensor(job=notify_job, minimum_interval_seconds=8, default_status=RUNNING)
def notifier(context: dg.SensorEvaluationContext, stores: StoresParam) -> Iterator[dg.RunRequest]:
    """Starts a delivery when a message is new or due again. The live run does that itself."""
    if not leases.is_following_live(stores.control) and is_due(stores) and may_start(context.instance, jobs.NOTIFY):
        yield dg.RunRequest(tags=jobs.URGENT)
