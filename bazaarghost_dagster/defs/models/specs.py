"""How a SQL file appears in Dagster: a model as an asset, and a test as a check."""

from typing import Any

import dagster as dg

from bazaarghost_dagster.defs.conventions import HOURLY
from bazaarghost_dagster.stores.lake.models import TestOutcome, describe
from bazaarghost_dagster.stores.lake.sql_files import SqlFile
from bazaarghost_dagster.stores.lake.warehouse import Session

MATERIALIZED = "matchups"
_WRITERS = {
    **{f"catalog.{table}": table for table in ("streamers", "vods", "segments")},
    **{f"lake.{table}": "detections" for table in ("scans", "gaps", "detections", "crops")},
    "catalog.platforms": "vods",
    "lake.availability_checks": "availability",
}


def model_spec(model: SqlFile) -> dg.AssetSpec:
    upstream = {
        "operator_decisions" if name.startswith("operator.") else _WRITERS.get(name, name) for name in model.reads
    }
    return dg.AssetSpec(
        model.name,
        deps=sorted(upstream),
        description=model.description,
        metadata={"sql": dg.MetadataValue.md(f"```sql\n{model.sql}```")},
        group_name=model.folder,
        kinds={"duckdb", "deltalake"} if model.name == MATERIALIZED else {"duckdb"},
        freshness_policy=HOURLY if model.name == MATERIALIZED else None,
        skippable=True,
    )


def check_spec(test: SqlFile) -> dg.AssetCheckSpec:
    """Never a blocking check, which would stop removals and hides too. The publisher holds back the VODs named."""
    return dg.AssetCheckSpec(test.name, asset=test.folder, description=test.description)


def whole_table_metadata(session: Session, model: SqlFile) -> dict[str, Any]:
    rows, columns = describe(session, model)
    return {"dagster/row_count": rows, "dagster/column_schema": dg.TableSchema([dg.TableColumn(*c) for c in columns])}


def check_result(key: dg.AssetCheckKey, outcome: TestOutcome, severity: dg.AssetCheckSeverity) -> dg.AssetCheckResult:
    passed = not outcome.offending_rows
    return dg.AssetCheckResult(
        asset_key=key.asset_key,
        check_name=key.name,
        passed=passed,
        severity=severity,
        description=None if passed else outcome.summary,
        metadata={"offending_rows": outcome.offending_rows},
    )
