from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.defs.catalog.jobs import add_video_job, catalog_job, discover_job
from bazaarghost_dagster.defs.live.jobs import subscribe_job
from bazaarghost_dagster.orchestration.pacing import may_start
from bazaarghost_dagster.orchestration.resources import StoresParam
from bazaarghost_dagster.stores.control.job_requests import mark_started, next_requests


@dg.sensor(
    jobs=[discover_job, catalog_job, add_video_job, subscribe_job],
    minimum_interval_seconds=10,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
def requested_runs(context: dg.SensorEvaluationContext, stores: StoresParam) -> Iterator[dg.RunRequest]:
    """Starts what cannot wait for its schedule, such as the first listing of a newly vetted streamer."""
    for request in next_requests(stores.control):
        run_key = f"request-{request['revision']}"
        # A request is kept until its run exists, so that a crash in between loses nothing.
        if context.instance.get_run_ids(dg.RunsFilter(tags={"dagster/run_key": run_key}), limit=1):
            mark_started(stores.control, request["revision"])
        elif may_start(context.instance, request["job"]):
            yield dg.RunRequest(run_key=run_key, job_name=request["job"], run_config=request["config"])
