"""The partition keys of `detections`, one a chunk. Dagster slows with every key, so those of settled VODs retire."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import dagster as dg

from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.backfills import unfinished_backfill_ids
from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.postgres.connection import Connection

CHUNKS = "chunks"
# Dagster cannot launch a partitioned asset that has no keys, so an empty home gets this one.
PLACEHOLDER = "no-chunks-yet--launch-the-backfill_videos-job"
# Past this many keys, recent ones retire too. It leaves a few hours' scanning of room under 50,000.
CROWDED_KEYS = 45_000
_SHARE_KEPT = 0.9


def register_chunks(instance: dg.DagsterInstance, chunk_keys: Sequence[str]) -> None:
    """Add the keys that are missing, in this order."""
    if chunk_keys:
        instance.add_dynamic_partitions(CHUNKS, chunk_keys)
        instance.delete_dynamic_partition(CHUNKS, PLACEHOLDER)


def retire_keys(control: Connection, instance: dg.DagsterInstance, days: int, crowded: int = CROWDED_KEYS) -> int:
    """Retire those of VODs untouched for `days`. Scanning a chunk adds its key back. Returns how many went."""
    # A backfill under way may yet start a run for any key.
    if unfinished_backfill_ids(instance):
        return 0
    keys, now = instance.get_dynamic_partitions(CHUNKS), datetime.now(UTC)
    # Dagster cannot show a stored run whose range begins or ends at a missing key.
    in_use = {key for _, values in instance.get_run_tags([jobs.PARTITION_TAG, *jobs.RANGE_TAGS]) for key in values}
    retired = chunks.of_settled_vods(control, keys, now - timedelta(days=days)) - in_use
    if len(keys) - len(retired) > crowded:
        spare = chunks.of_settled_vods(control, keys, now) - in_use - retired
        retired.update([key for key in keys if key in spare][: len(keys) - len(retired) - int(_SHARE_KEPT * crowded)])
    for key in retired:
        instance.delete_dynamic_partition(CHUNKS, key)
    return len(retired)
