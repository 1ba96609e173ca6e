"""Start and find Dagster backfills.

The only public way to either is the web server's GraphQL API, which need not be running. So this uses the private
classes behind that API. Dagster is pinned, and a test takes such a backfill through the real daemon.
"""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import dagster as dg
from dagster._core.definitions.assets.graph.asset_graph import AssetGraph
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus, PartitionBackfill
from dagster._core.utils import make_new_backfill_id

from bazaarghost_dagster.orchestration.jobs import BACKFILL_TAG

_UNFINISHED = [BulkActionStatus.REQUESTED, BulkActionStatus.CANCELING, BulkActionStatus.FAILING]


def start_backfill(
    instance: dg.DagsterInstance, asset: dg.AssetsDefinition, keys: Sequence[str], title: str, config: Mapping[str, Any]
) -> str:
    """Returns its id. The daemon launches its runs."""
    backfill = PartitionBackfill.from_asset_partitions(
        backfill_id=make_new_backfill_id(),
        asset_graph=AssetGraph.from_assets([asset]),
        partition_names=keys,
        asset_selection=[asset.key],
        backfill_timestamp=time.time(),
        tags={},
        dynamic_partitions_store=instance,
        all_partitions=False,
        title=title,
        description=None,
        run_config=config,
    )
    instance.add_backfill(backfill)
    return backfill.backfill_id


def unfinished_backfill_ids(instance: dg.DagsterInstance) -> set[str]:
    return {backfill.backfill_id for backfill in instance.get_backfills(BulkActionsFilter(statuses=_UNFINISHED))}


def backfill_began_at(instance: dg.DagsterInstance, run: dg.DagsterRun) -> datetime | None:
    backfill = instance.get_backfill(run.tags[BACKFILL_TAG]) if BACKFILL_TAG in run.tags else None
    return datetime.fromtimestamp(backfill.backfill_timestamp, UTC) if backfill else None
