from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import dagster as dg

from bazaarghost_dagster.defs.conventions import HOURLY, Materialized
from bazaarghost_dagster.defs.resources import Extent, StoresParam
from bazaarghost_dagster.pipeline.publishing.publisher import publish

_MATCHES = dg.AssetCheckSpec(
    "search_database_matches_the_lake",
    asset="published",
    description="Read back after writing, each VOD has the digest and the number of matchups that it should.",
)


@dg.asset(
    deps=["searchable_matchups", "vod_status", "stg_crops", "stg_scans", "stg_vods", "operator_decisions"],
    group_name="publishing",
    kinds={"supabase"},
    check_specs=[_MATCHES],
    freshness_policy=HOURLY,
)
def published(stores: StoresParam, extent: Extent) -> Iterator[Materialized]:
    """The search database: one row per matchup that the public may see now, of the VODs that pass the SQL tests."""
    outcome = publish(stores, everything=not extent.changed_only)
    differences: dict[str, Any] = {"mismatched_vods": len(outcome.mismatched), "mismatched": outcome.mismatched[:20]}
    is_wrong = bool(outcome.mismatched or outcome.vods_held)
    # A run of the changes is followed by another for those that came meanwhile. Any other claims the whole lake.
    is_behind = bool(outcome.vods_untested) and not extent.changed_only
    agreed = dg.AssetCheckResult(
        passed=not (is_wrong or is_behind),
        severity=dg.AssetCheckSeverity.ERROR if is_wrong else dg.AssetCheckSeverity.WARN,
        description=f"{outcome.vods_untested} VODs wait for `matchups` and its tests." if is_behind else None,
        metadata=differences,
    )
    yield dg.MaterializeResult(metadata=asdict(outcome) | differences, check_results=[agreed])
