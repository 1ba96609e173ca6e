from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.defs.conventions import Materialized
from bazaarghost_dagster.defs.models.specs import check_result, check_spec, model_spec, whole_table_metadata
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.pipeline.health.accuracy import judge_found_fights
from bazaarghost_dagster.stores.lake.models import run_test
from bazaarghost_dagster.stores.lake.sql_files import ACCURACY, accuracy_checks, models
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

_MODELS = [model for model in models() if model.folder == ACCURACY]


@dg.multi_asset(
    specs=list(map(model_spec, _MODELS)), check_specs=list(map(check_spec, accuracy_checks())), can_subset=True
)
def accuracy_models(
    context: dg.AssetExecutionContext, stores: StoresParam
) -> Iterator[Materialized | dg.AssetCheckResult]:
    """Views over the whole lake, whose figures open and close the alerts. Their checks warn, and hold nothing back."""
    checks = {key.name: key for key in context.selected_asset_check_keys}
    with open_warehouse(stores) as session:
        judge_found_fights(stores.control, session)
        selected = [model for model in _MODELS if dg.AssetKey(model.name) in context.selected_asset_keys]
        described = {model.name: whole_table_metadata(session, model) for model in selected}
        outcomes = [run_test(session, check) for check in accuracy_checks() if check.name in checks]
    yield from (dg.MaterializeResult(asset_key=name, metadata=metadata) for name, metadata in described.items())
    yield from (check_result(checks[each.name], each, dg.AssetCheckSeverity.WARN) for each in outcomes)
