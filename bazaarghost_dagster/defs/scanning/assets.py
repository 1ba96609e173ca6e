import time
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import dagster as dg
from pydantic import Field

from bazaarghost_dagster.base.worker import WorkerLog
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.backfills import backfill_began_at
from bazaarghost_dagster.orchestration.docker_pipes import launcher
from bazaarghost_dagster.orchestration.events import chunk_metadata, scan_metadata
from bazaarghost_dagster.orchestration.partitions import CHUNKS, PLACEHOLDER
from bazaarghost_dagster.orchestration.reaping import reap
from bazaarghost_dagster.pipeline.scanning import backlog
from bazaarghost_dagster.pipeline.scanning.batch import ChunksFailed, Skipped, scan_chunks
from bazaarghost_dagster.pipeline.scanning.dispatch import Pool, pools
from bazaarghost_dagster.pipeline.scanning.recording import Outcome
from bazaarghost_dagster.pipeline.scanning.runners.selection import clear_orphans, make_runner
from bazaarghost_dagster.pipeline.settings import BACKFILL_BATCH
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks

_FIRST_STEPS = "Nothing is planned yet. Launch the backfill_videos job with a video's URL, or vet a streamer."

chunk_partitions = dg.DynamicPartitionsDefinition(name=CHUNKS)


class Scanning(dg.Config):
    rescan: bool = Field(default=True, description="Scan the chunks that are done too, replacing their results.")


@dg.asset(
    deps=["chunks", "cards"],
    partitions_def=chunk_partitions,
    backfill_policy=dg.BackfillPolicy.multi_run(max_partitions_per_run=BACKFILL_BATCH),
    # An output would stand for a run's whole range, so a run of several chunks reports each as it ends instead.
    output_required=False,
    group_name="scanning",
    kinds={"python", "deltalake"},
)
def detections(
    context: dg.AssetExecutionContext, config: Scanning, stores: StoresParam
) -> Iterator[dg.AssetMaterialization | dg.Output[None]]:
    """One partition per chunk, holding a row for each matchup that begins in it."""
    keys, pool = (
        context.partition_keys,
        pools(stores.home)["overflow" if context.run.tags.get(jobs.POOL_TAG) == "overflow" else "backlog"],
    )
    # A backfill fails, and skips what is downstream, unless every key is materialized.
    accounts_for_all = config.rescan or jobs.BACKFILL_TAG in context.run.tags or pool.runner == "docker"
    if config.rescan:
        backlog.requeue_scannable(stores.control, keys, backfill_began_at(context.instance, context.run))
    failures: list[str] = []
    with closing(_scan(context, stores, pool)) as events:
        for event in events:
            if isinstance(event, WorkerLog):
                context.log.log(event.level_number, event.message)
            elif isinstance(event, Outcome) and event.scan is None and not event.is_video_gone:
                failures.append(f"{event.chunk_key}: {event.problem}")
                context.log.error(failures[-1])
            elif metadata := _describe(context, stores, event, accounts_for_all):
                context.add_asset_metadata(metadata, partition_key=event.chunk_key)
                one_of_many = dg.AssetMaterialization("detections", partition=event.chunk_key, metadata=metadata)
                yield dg.Output(None) if len(keys) == 1 else one_of_many
    if failures:
        raise ChunksFailed(f"{len(failures)} of {len(keys)} chunks did not complete. {failures[0]}")
    if pool.runner == "docker" and len(keys) > 1:
        yield dg.Output(None)  # Pipes makes the output required.


def _scan(
    context: dg.AssetExecutionContext, stores: Stores, pool: Pool
) -> Generator[Outcome | Skipped | WorkerLog, None, None]:
    def wait() -> None:
        reap(stores, context.instance)
        clear_orphans(stores.home)
        time.sleep(1)

    runner = partial(make_runner, stores.home, pool.runner, launcher(context))
    # Only the dispatcher asks again for what a run leaves, and only a plain process can be left half-way.
    gives_way = "dagster/sensor_name" in context.run.tags and pool.runner == "local"
    return scan_chunks(stores, context.partition_keys, pool, context.run.run_id, runner, wait, gives_way=gives_way)


def _describe(
    context: dg.AssetExecutionContext, stores: Stores, event: Outcome | Skipped, even_unscanned: bool
) -> dict[str, Any] | None:
    """What the partition now holds, with its cost or with why it was not scanned."""
    problem = _FIRST_STEPS if event.chunk_key == PLACEHOLDER else event.problem
    if problem:
        context.log.warning(f"{event.chunk_key}: {problem}")
    if isinstance(event, Outcome) and event.scan:
        return scan_metadata(stores.control, event)
    chunk = next(iter(chunks.named(stores.control, [event.chunk_key])), None)
    metadata = chunk_metadata(chunk) if chunk else {}
    if chunk and chunk.scanned_at:
        return metadata | {"status": f"Earlier results kept. {problem}"}
    return metadata | {"status": f"Not scanned. {problem}"} if even_unscanned else None
