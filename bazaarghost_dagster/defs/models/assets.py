from collections.abc import Iterator
from typing import Any

import dagster as dg

from bazaarghost_dagster.defs.conventions import HOURLY, Materialized
from bazaarghost_dagster.defs.resources import Extent, StoresParam
from bazaarghost_dagster.pipeline.publishing.modeling import build_models
from bazaarghost_dagster.stores.lake.models import TestOutcome, describe
from bazaarghost_dagster.stores.lake.sql_files import WHOLE_LAKE, SqlFile, models, tests
from bazaarghost_dagster.stores.lake.warehouse import Session, open_warehouse

_MATERIALIZED = "matchups"
_WRITERS = {
    **{f"catalog.{table}": table for table in ("streamers", "vods", "segments")},
    **{f"lake.{table}": "detections" for table in ("scans", "gaps", "detections", "crops")},
    "catalog.platforms": "vods",
    "lake.availability_checks": "availability",
}

operator_decisions = dg.AssetSpec(
    "operator_decisions",
    description="One row per corrected name, removed detection, and hidden player or streamer.",
    group_name="catalog",
    kinds={"postgres"},
)


def _spec(model: SqlFile) -> dg.AssetSpec:
    upstream = {
        "operator_decisions" if name.startswith("operator.") else _WRITERS.get(name, name) for name in model.reads
    }
    return dg.AssetSpec(
        model.name,
        deps=sorted(upstream),
        description=model.description,
        metadata={"sql": dg.MetadataValue.md(f"```sql\n{model.sql}```")},
        group_name=model.folder,
        kinds={"duckdb", "deltalake"} if model.name == _MATERIALIZED else {"duckdb"},
        freshness_policy=HOURLY if model.name == _MATERIALIZED else None,
        skippable=True,
    )


@dg.multi_asset(
    specs=[_spec(model) for model in models()],
    check_specs=[dg.AssetCheckSpec(test.name, asset=test.folder, description=test.description) for test in tests()],
    can_subset=True,
)
def sql_models(
    context: dg.AssetExecutionContext, stores: StoresParam, extent: Extent
) -> Iterator[Materialized | dg.AssetCheckResult]:
    """`matchups` is written to the lake. The other models are views, which are run to report what they hold."""
    selected = [model for model in models() if dg.AssetKey(model.name) in context.selected_asset_keys]
    selected = [model for model in selected if not (extent.changed_only and model.folder in WHOLE_LAKE)]
    checks = {key.name: key for key in context.selected_asset_check_keys}
    writes = any(model.name == _MATERIALIZED for model in selected)
    build = build_models(stores, everything=not extent.changed_only, write=writes, test=bool(checks))
    with open_warehouse(stores, build.vod_ids) as session:
        described = {model.name: _metadata(session, model, build.vod_ids) for model in selected}
    yield from (dg.MaterializeResult(asset_key=name, metadata=metadata) for name, metadata in described.items())
    yield from (_result(checks[outcome.name], outcome) for outcome in build.tests if outcome.name in checks)


def _metadata(session: Session, model: SqlFile, vod_ids: list[str] | None) -> dict[str, Any]:
    rows, columns = describe(session, model)
    if vod_ids is not None:
        return {"changed_vods": len(vod_ids), "rows_seen": rows}
    return {"dagster/row_count": rows, "dagster/column_schema": dg.TableSchema([dg.TableColumn(*c) for c in columns])}


def _result(key: dg.AssetCheckKey, outcome: TestOutcome) -> dg.AssetCheckResult:
    """Not a blocking check, which would stop removals and hides too. The publisher holds back the VODs named."""
    passed = not outcome.offending_rows
    return dg.AssetCheckResult(
        asset_key=key.asset_key,
        check_name=key.name,
        passed=passed,
        description=None if passed else outcome.summary,
        metadata={"offending_rows": outcome.offending_rows},
    )
