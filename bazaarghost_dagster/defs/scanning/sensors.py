from collections.abc import Iterator
from functools import partial

import dagster as dg

from bazaarghost_dagster.defs.scanning.jobs import scan_job
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.instance import register_chunks
from bazaarghost_dagster.orchestration.reaping import reap
from bazaarghost_dagster.orchestration.resources import StoresParam
from bazaarghost_dagster.pipeline.scanning.dispatch import fill_slots


@dg.sensor(job=scan_job, minimum_interval_seconds=4, default_status=dg.DefaultSensorStatus.RUNNING)
def scan_dispatcher(context: dg.SensorEvaluationContext, stores: StoresParam) -> Iterator[dg.RunRequest]:
    """Takes work back from dead runs, then fills the live slot and the backlog's with the next chunks."""
    reap(stores, context.instance)
    for lease in fill_slots(stores, partial(register_chunks, context.instance)):
        priority = {"dagster/priority": "10" if lease.lane == "live" else "0"}
        yield dg.RunRequest(tags=jobs.range_tags(lease.chunk_keys, lease.id, lease.lane) | priority)
