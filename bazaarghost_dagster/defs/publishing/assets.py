from collections.abc import Iterator
from dataclasses import asdict
from typing import Literal

import dagster as dg
from pydantic import Field

from bazaarghost_dagster.defs.models.assets import ModelScope
from bazaarghost_dagster.orchestration.resources import StoresParam
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.publishing.publisher import publish
from bazaarghost_dagster.stores.lake.compaction import compact_crowded

_EXAMPLES = 20


class SweepScope(dg.Config):
    reach: Literal["requested", "due", "all"] = Field(default="due", description="Which videos to check.")
    force: bool = Field(default=False, description="Believe the answers however many videos they hide.")


@dg.asset(
    deps=["vods"],
    group_name="publishing",
    kinds={"twitch", "parquet"},
    check_specs=[
        dg.AssetCheckSpec("sweep_is_plausible", asset="availability", description="Few videos vanish at once.")
    ],
)
def availability(config: SweepScope, stores: StoresParam) -> Iterator[dg.MaterializeResult[None]]:
    """One row per check of a video: available, unknown or unavailable. The history is kept."""
    outcome = sweep(stores, config.reach, force=config.force)
    plausible = dg.AssetCheckResult(passed=outcome.stopped is None, description=outcome.stopped)
    yield dg.MaterializeResult(metadata=asdict(outcome), check_results=[plausible])


@dg.asset(
    deps=["searchable_matchups", "vod_status", "stg_crops"],
    group_name="publishing",
    kinds={"supabase"},
    check_specs=[
        dg.AssetCheckSpec(
            "search_database_matches_the_lake",
            asset="published",
            description="Read back after writing, each VOD has the digest and the number of matchups that it should.",
        )
    ],
)
def published(config: ModelScope, stores: StoresParam) -> Iterator[dg.MaterializeResult[None]]:
    """The search database: one row per matchup that the public may see now."""
    try:
        outcome = asdict(publish(stores, everything=not config.changed_only))
    finally:
        # Every scan adds a file, and a publication follows every scan.
        compact_crowded(stores.lake)
    differences = {"mismatched_vods": len(outcome["mismatched"]), "mismatched": outcome["mismatched"][:_EXAMPLES]}
    agreed = dg.AssetCheckResult(passed=not outcome["mismatched"], metadata=differences)
    yield dg.MaterializeResult(metadata=outcome | differences, check_results=[agreed])
