from collections.abc import Iterator
from typing import Any

import dagster as dg

from bazaarghost_dagster.defs.conventions import Materialized
from bazaarghost_dagster.defs.models.specs import (
    MATERIALIZED,
    check_result,
    check_spec,
    model_spec,
    whole_table_metadata,
)
from bazaarghost_dagster.defs.resources import Extent, StoresParam
from bazaarghost_dagster.pipeline.publishing.modeling import build_models
from bazaarghost_dagster.stores.lake.models import describe
from bazaarghost_dagster.stores.lake.sql_files import ACCURACY, WHOLE_LAKE, SqlFile, models, tests
from bazaarghost_dagster.stores.lake.warehouse import Session, open_warehouse

_MODELS = [model for model in models() if model.folder != ACCURACY]

operator_decisions = dg.AssetSpec(
    "operator_decisions",
    description="One row per corrected name, removed detection, reviewed plate, held name, and hide.",
    group_name="catalog",
    kinds={"postgres"},
)


@dg.multi_asset(specs=list(map(model_spec, _MODELS)), check_specs=list(map(check_spec, tests())), can_subset=True)
def sql_models(
    context: dg.AssetExecutionContext, stores: StoresParam, extent: Extent
) -> Iterator[Materialized | dg.AssetCheckResult]:
    """`matchups` is written to the lake. The other models are views, which are run to report what they hold."""
    selected = [model for model in _MODELS if dg.AssetKey(model.name) in context.selected_asset_keys]
    selected = [model for model in selected if not (extent.changed_only and model.folder in WHOLE_LAKE)]
    checks = {key.name: key for key in context.selected_asset_check_keys}
    writes = any(model.name == MATERIALIZED for model in selected)
    build = build_models(stores, everything=not extent.changed_only, write=writes, test=bool(checks))
    with open_warehouse(stores, build.vod_ids) as session:
        described = {model.name: _metadata(session, model, build.vod_ids) for model in selected}
    yield from (dg.MaterializeResult(asset_key=name, metadata=metadata) for name, metadata in described.items())
    outcomes = [outcome for outcome in build.tests if outcome.name in checks]
    yield from (check_result(checks[each.name], each, dg.AssetCheckSeverity.ERROR) for each in outcomes)


def _metadata(session: Session, model: SqlFile, vod_ids: list[str] | None) -> dict[str, Any]:
    if vod_ids is None:
        return whole_table_metadata(session, model)
    return {"changed_vods": len(vod_ids), "rows_seen": describe(session, model)[0]}
