from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.defs.catalog import jobs as catalog
from bazaarghost_dagster.defs.conventions import RUNNING
from bazaarghost_dagster.defs.live import jobs as live
from bazaarghost_dagster.defs.publishing import jobs as publishing
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.defs.upkeep import jobs as upkeep
from bazaarghost_dagster.orchestration.reaping import reap
from bazaarghost_dagster.orchestration.run_health import review_runs
from bazaarghost_dagster.pipeline.health.alerts import note_daemon_alive
from bazaarghost_dagster.pipeline.scanning.outages import try_platforms_again
from bazaarghost_dagster.pipeline.scanning.undecodable import resume_for_newer_worker
from bazaarghost_dagster.pipeline.upkeep.daily_backups import watch_backups
from bazaarghost_dagster.stores.control import job_requests


@dg.sensor(minimum_interval_seconds=15, default_status=RUNNING)
def housekeeping(context: dg.SensorEvaluationContext, stores: StoresParam) -> dg.SkipReason:
    """Takes up work after dead runs and outages, notes failing jobs and old backups, and shows that it lives."""
    reap(stores, context.instance)
    resume_for_newer_worker(stores.control)
    try_platforms_again(stores.control)
    review_runs(stores.control, context.instance)
    watch_backups(stores)
    note_daemon_alive(stores)
    return dg.SkipReason("It starts no runs.")


@dg.sensor(
    jobs=[
        *(catalog.discover_job, catalog.catalog_job, live.subscribe_job, live.poll_job),
        *(publishing.publish_job, publishing.sweep_job, publishing.force_sweep_job, publishing.republish_job),
        *(upkeep.back_up_job, upkeep.repair_job, upkeep.cap_archive_job),
        *(upkeep.compact_lake_job, upkeep.tidy_lake_job, upkeep.tidy_history_job),
    ],
    minimum_interval_seconds=10,
    default_status=RUNNING,
)
def console_requests(stores: StoresParam) -> Iterator[dg.RunRequest]:
    """Starts the jobs that the console's buttons ask for."""
    for job, run_key in job_requests.recent(stores.control).items():
        yield dg.RunRequest(run_key, job_name=job)
