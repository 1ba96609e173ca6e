"""An in-memory DuckDB over the lake's tables, and typed rows from it."""

import glob
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.lake.tables import CROPS, Table

if TYPE_CHECKING:
    import polars as pl

    from bazaarghost_dagster.stores.lake.store import Lake

Session = duckdb.DuckDBPyConnection
Row = dict[str, Any]
Record = TypeVar("Record")

SPILL_PREFIX = "duckdb-"


def connect(home: Home) -> Session:
    session = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "memory_limit": "600MB",
            # DuckDB gives its spill files the same names in every process. It makes the folder only if it spills.
            "temp_directory": str(home.folder("tmp") / f"{SPILL_PREFIX}{uuid.uuid4().hex}"),
        }
    )
    session.execute("set TimeZone = 'UTC'; set enable_progress_bar = false; set parquet_metadata_cache = true")
    return session


@contextmanager
def open_session(lake: "Lake", tables: Iterable[Table], vod_ids: Collection[str] | None = None) -> Iterator[Session]:
    """Each table is `lake.<name>`, with only these VODs' rows if any are named, beside the models' macros."""
    with lake.reading(), connect(lake.home) as session:
        add_macros(session)
        try:
            _add_tables(session, lake, tables, vod_ids)
            yield session
        except duckdb.Error:
            lake.folder(CROPS).files()  # The only ones not verified yet. If one is the cause, this names it.
            raise


def add_macros(session: Session) -> None:
    session.execute(bundled("dbt_like_sql/macros.sql").read_text())


def _add_tables(session: Session, lake: "Lake", tables: Iterable[Table], vod_ids: Collection[str] | None) -> None:
    session.execute("create schema lake")
    if vod_ids is not None:
        session.execute("create temporary table scope as select unnest(?::varchar[]) as id", [list(vod_ids)])
    for table in tables:
        # Whoever wants pictures verifies their files first.
        rows = select_files(lake.folder(table).files(vod_ids, verified=table is not CROPS), table.columns)
        rows += "" if vod_ids is None else " where vod_id in (from scope)"
        # A few VODs' rows are read once and kept. Their pictures are most of the bytes, and seldom wanted.
        kind = "view" if vod_ids is None or table is CROPS else "table"
        session.execute(f"create {kind} lake.{table.name} as {rows}")


def select_files(files: Sequence[Path], columns: Mapping[str, str]) -> str:
    """SQL for these columns of the files, null where a file has no such column."""
    if not files:
        nulls = ", ".join(f'null::{kind} as "{name}"' for name, kind in columns.items())
        return f"from (select {nulls} limit 0)"
    schema = ", ".join(
        f"'{name}': {{name: '{name}', type: '{kind}', default_value: null}}" for name, kind in columns.items()
    )
    return f"from read_parquet({path_list(files)}, hive_partitioning = false, schema = map {{{schema}}})"


def polars_schema(table: Table) -> "pl.Schema":
    return _schema_of_query(select_files([], table.columns))


@cache
def _schema_of_query(query: str) -> "pl.Schema":
    import polars as pl

    with duckdb.connect(config={"threads": 1}) as session:
        return pl.DataFrame(session.execute("set TimeZone = 'UTC'").sql(query)).schema


def path_list(files: Sequence[Path]) -> str:
    """DuckDB reads a path as a glob, inside an SQL string."""
    return "[" + ", ".join("'" + glob.escape(str(path)).replace("'", "''") + "'" for path in files) + "]"


def fetch(session: Session, query: str, parameters: Sequence[Any] = ()) -> list[Row]:
    """For rows whose columns are not known beforehand."""
    cursor = session.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor.fetchall()]


def records(session: Session, kind: type[Record], query: str, parameters: Sequence[Any] = ()) -> list[Record]:
    """Each row as the dataclass `kind`. Columns that it has no field for are left out."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return [kind(**{name: row[name] for name in names}) for row in fetch(session, query, parameters)]
