from collections.abc import Iterator

import dagster as dg
from pydantic import Field

from bazaarghost_dagster.orchestration.resources import StoresParam
from bazaarghost_dagster.stores.control.changes import read_list
from bazaarghost_dagster.stores.lake.models import SqlFile, models, tests
from bazaarghost_dagster.stores.lake.store import Session, fetch
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

_EXAMPLES = 5
_WRITERS = {
    "lake.streamers": "streamers",
    "lake.vods": "vods",
    "lake.segments": "segments",
    "lake.scans": "detections",
    "lake.crops": "detections",
    "lake.availability_checks": "availability",
}

operator_decisions = dg.AssetSpec(
    "operator_decisions",
    description="One row per corrected name, removed detection, and hidden player or streamer.",
    group_name="catalog",
    kinds={"postgres"},
)


class ModelScope(dg.Config):
    changed_only: bool = Field(default=False, description="Only the VODs that are waiting to be published.")


def _spec(model: SqlFile) -> dg.AssetSpec:
    upstream = {
        operator_decisions.key.path[0] if "operator." in name else _WRITERS.get(name, name) for name in model.reads
    }
    return dg.AssetSpec(
        model.name,
        deps=sorted(upstream),
        description=model.description,
        metadata={"sql": dg.MetadataValue.md(f"```sql\n{model.sql}```")},
        group_name=model.folder,
        kinds={"duckdb"},
        skippable=True,
    )


@dg.multi_asset(
    specs=[_spec(model) for model in models()],
    check_specs=[dg.AssetCheckSpec(test.name, asset=test.folder, description=test.description) for test in tests()],
    can_subset=True,
)
def sql_models(
    context: dg.AssetExecutionContext, config: ModelScope, stores: StoresParam
) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
    """The models are views, so materializing one runs it and reports what it holds."""
    vod_ids = list(read_list(stores.control, "unpublished")) if config.changed_only else None
    with open_warehouse(stores, vod_ids) as session:
        built = [(model, _describe(session, model, vod_ids)) for model in models() if _is_selected(context, model)]
        selected = {key.name for key in context.selected_asset_check_keys}
        checked = [_check(session, test) for test in tests() if test.name in selected]
    yield from (dg.MaterializeResult(asset_key=model.name, metadata=metadata) for model, metadata in built)
    yield from checked


def _is_selected(context: dg.AssetExecutionContext, model: SqlFile) -> bool:
    return dg.AssetKey(model.name) in context.selected_asset_keys


def _describe(session: Session, model: SqlFile, vod_ids: list[str] | None) -> dict[str, int | dg.TableSchema]:
    rows = fetch(session, f"select count(*) as rows from {model.name}")[0]["rows"]
    if vod_ids is not None:
        return {"changed_vods": len(vod_ids), "rows_seen": rows}
    columns = [
        dg.TableColumn(row["column_name"], row["column_type"]) for row in fetch(session, f"describe {model.name}")
    ]
    return {"dagster/row_count": rows, "dagster/column_schema": dg.TableSchema(columns)}


def _check(session: Session, test: SqlFile) -> dg.AssetCheckResult:
    offending = fetch(session, f"select *, count(*) over () as offending_rows from ({test.sql}) limit {_EXAMPLES}")
    return dg.AssetCheckResult(
        asset_key=test.folder,
        check_name=test.name,
        passed=not offending,
        metadata={"offending_rows": offending[0]["offending_rows"], "examples": offending} if offending else {},
    )
