"""The part of the sensor that dispatches scans."""

import dagster as dg

from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.defs.scanning.assets import chunk_partitions
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.history import FINISHED
from bazaarghost_dagster.orchestration.partitions import CHUNKS, PLACEHOLDER
from bazaarghost_dagster.pipeline.scanning.dispatch import first_range, next_batches

_UNFINISHED = dg.RunsFilter(statuses=[status for status in dg.DagsterRunStatus if status not in FINISHED])
_RUNS_CONSIDERED = 100
# The sensor's cursor, which only saves listing the keys at every tick.
KEYS_CHECKED = "started"

KeyChange = dg.AddDynamicPartitionsRequest | dg.DeleteDynamicPartitionsRequest


def next_scans(context: dg.SensorEvaluationContext, stores: StoresParam) -> tuple[list[dg.RunRequest], list[KeyChange]]:
    """A run over the next chunks wherever a pool has room. Backfills count as backlog, and so go first."""
    instance, keys, added = context.instance, list[str](), list[str]()

    def as_range(wanted: list[str]) -> list[str]:
        keys[:] = keys or instance.get_dynamic_partitions(CHUNKS)
        known = set(keys)
        added.extend(key for key in wanted if key not in known)
        keys.extend(key for key in wanted if key not in known)
        return first_range(wanted, keys)

    scans = {
        run.run_id: run.tags.get(jobs.POOL_TAG, "backlog")
        for run in instance.get_runs(_UNFINISHED, limit=_RUNS_CONSIDERED)
        if run.tags.keys() & {jobs.PARTITION_TAG, *jobs.RANGE_TAGS}
    }
    requests = [
        dg.RunRequest(
            job_name=jobs.SCAN, run_config=jobs.scan_config(rescan=False), tags=jobs.scan_tags(batch, pool.name)
        )
        for pool, batch in next_batches(stores, scans, as_range)
    ]
    if context.cursor != KEYS_CHECKED and not keys and not instance.get_dynamic_partitions(CHUNKS):
        added.append(PLACEHOLDER)
    changes = [chunk_partitions.build_add_request(added)] if added else []
    removals = [chunk_partitions.build_delete_request([PLACEHOLDER])] if PLACEHOLDER in keys else []
    return requests, [*changes, *removals]
