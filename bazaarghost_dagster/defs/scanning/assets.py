from collections.abc import Iterator
from contextlib import closing

import dagster as dg

from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.docker_pipes import launcher
from bazaarghost_dagster.orchestration.resources import StoresParam
from bazaarghost_dagster.pipeline.scanning.batch import ChunksFailed, scan_lease
from bazaarghost_dagster.pipeline.scanning.dispatch import lease_for_run
from bazaarghost_dagster.pipeline.scanning.recording import Outcome
from bazaarghost_dagster.pipeline.scanning.runners.base import WorkerLog
from bazaarghost_dagster.pipeline.settings import DEFAULT_BATCH

chunk_partitions = dg.DynamicPartitionsDefinition(name=jobs.CHUNK_PARTITIONS)


@dg.asset(
    deps=["chunks"],
    partitions_def=chunk_partitions,
    backfill_policy=dg.BackfillPolicy.multi_run(max_partitions_per_run=DEFAULT_BATCH),
    # With no output of its own, the run can report each chunk alone instead of the whole range or none.
    output_required=False,
    group_name="scanning",
    kinds={"python", "parquet"},
)
def detections(
    context: dg.AssetExecutionContext, stores: StoresParam
) -> Iterator[dg.AssetMaterialization | dg.MaterializeResult[None]]:
    """One partition per chunk, holding a row for each matchup that begins in it. Materializing again rescans it."""
    keys = context.partition_keys
    # A re-execution from the UI inherits the tag of a lease that has ended.
    granted = None if context.run.parent_run_id else context.run.tags.get(jobs.LEASE_TAG)
    lease = lease_for_run(stores, context.run.run_id, keys, granted)
    if skipped := sorted(set(keys).difference(lease.chunk_keys if lease else ())):
        context.log.warning(f"Skipped as another run's, unplanned or unvetted: {', '.join(skipped)}")
    if lease is None:
        return
    failures = []
    with closing(scan_lease(stores, lease, launcher(context))) as events:
        for event in events:
            if isinstance(event, WorkerLog):
                context.log.log(event.level_number, event.message)
            elif event.problem:
                failures.append(f"{event.chunk_key}: {event.problem}")
                context.log.error(failures[-1])
            else:
                yield dg.AssetMaterialization("detections", partition=event.chunk_key, metadata=_metadata(event))
    if failures:
        raise ChunksFailed(f"{len(failures)} of {len(lease.chunk_keys)} chunks did not complete. {failures[0]}")
    if lease.runner == "docker" and not skipped:
        yield dg.MaterializeResult()  # Pipes requires the output: see `launcher`.


def _metadata(outcome: Outcome) -> dict[str, int | float | str]:
    result = outcome.result
    return {
        "dagster/partition_row_count": len(outcome.scan["detections"]) if outcome.scan else 0,
        "renditions": ", ".join(f"{step} {name}" for step, name in result.renditions.items()),
        "cpu_seconds": result.cpu_seconds,
        "wall_seconds": result.wall_seconds,
        "fetched_mb": round(result.fetched_bytes / 1e6, 1),
        "peak_rss_mb": result.peak_rss_mb,
        "worker_version": result.worker_version,
    }
