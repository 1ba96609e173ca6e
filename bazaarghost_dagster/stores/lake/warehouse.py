"""An in-memory DuckDB with the SQL models: views over the lake, and over the catalog and decisions from Postgres."""

import glob
import json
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
from bazaarghost_dagster.base.links import TIME_FORMATS
from bazaarghost_dagster.base.settings import SettingsGroup
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import inputs
from bazaarghost_dagster.stores.lake.sql_files import WHOLE_LAKE, models
from bazaarghost_dagster.stores.lake.tables import CROPS, SNAPSHOTS, SOURCES, Table

if TYPE_CHECKING:
    import polars as pl

Session = duckdb.DuckDBPyConnection
Row = dict[str, Any]
Record = TypeVar("Record")

SPILL_PREFIX = "duckdb-"
_DECISIONS = (
    Table(
        "corrections",
        {"vod_id": "varchar", "slot": "integer", "name": "varchar", "removed": "boolean", "winner": "varchar"},
    ),
    Table("hidden_players", {"lower_name": "varchar", "is_exact": "boolean"}),
    Table("held_names", {"vod_id": "varchar", "subject": "varchar", "held_name": "varchar"}),
    Table("hidden_streamers", {"streamer_id": "varchar"}),
    Table("withheld_videos", {"vod_id": "varchar", "reason": "varchar"}),
    Table(
        "reviews",
        {
            "vod_id": "varchar",
            "slot": "integer",
            **dict.fromkeys(("queue", "read_name", "read_state", "rank"), "varchar"),
            "reviewed_at": "timestamptz",
        },
    ),
    Table("public_addresses", {"vod_id": "varchar", "url": "varchar"}),
)


class ModelSettings(SettingsGroup):
    show_unconfirmed: bool = False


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


@contextmanager
def open_warehouse(stores: Stores, vod_ids: Collection[str] | None = None) -> Iterator[Session]:
    """With `vod_ids`, the same models see those VODs alone, which is how publishing stays incremental."""
    with open_sources(stores, (*SOURCES, *SNAPSHOTS, *_DECISIONS), vod_ids) as session:
        show_unconfirmed = stores.home.settings(ModelSettings).show_unconfirmed
        session.execute("create table operator.settings as select ? as show_unconfirmed", [show_unconfirmed])
        platforms = "create table catalog.platforms as select unnest(?) as platform, unnest(?) as time_format"
        session.execute(platforms, [list(TIME_FORMATS), list(TIME_FORMATS.values())])
        for model in models():
            if vod_ids is None or model.folder not in WHOLE_LAKE:
                session.execute(f"create view {model.name} as {model.sql}")
        yield session


@contextmanager
def open_decisions(stores: Stores) -> Iterator[Session]:
    """The operator's decisions and the macros alone, which need no lake."""
    with connect(stores.home) as session:
        _add_tables(stores, session, _DECISIONS, None)
        yield session


@contextmanager
def open_sources(stores: Stores, tables: Iterable[Table], vod_ids: Collection[str] | None) -> Iterator[Session]:
    """These tables and the macros, with no model."""
    with stores.lake.reading(), connect(stores.home) as session:
        try:
            _add_tables(stores, session, tables, vod_ids)
            yield session
        except duckdb.Error:
            stores.lake.folder(CROPS).files()  # The only ones not verified yet. If one is the cause, this names it.
            raise


def use_crops(stores: Stores, session: Session, vod_ids: Collection[str]) -> None:
    """In a session over some VODs, verify the crops of these, and read no file that holds none of theirs."""
    _add_view(session, CROPS, stores.lake.folder(CROPS).holding(vod_ids), vod_ids)


def _add_view(session: Session, table: Table, files: Sequence[Path], vod_ids: Collection[str] | None) -> None:
    scope = "" if vod_ids is None else "where vod_id in (from scope)"
    session.execute(f"create or replace view lake.{table.name} as {select_files(files, table.columns)} {scope}")


def _add_tables(stores: Stores, session: Session, tables: Iterable[Table], vod_ids: Collection[str] | None) -> None:
    session.execute(bundled("dbt_like_sql/macros.sql").read_text())
    session.execute("create schema lake; create schema catalog; create schema operator")
    if vod_ids is not None:
        session.execute("create temporary table scope as select unnest(?::varchar[]) as id", [list(vod_ids)])
    for table in tables:
        if table is CROPS:
            # They are most of the bytes, and seldom wanted. Whoever wants them verifies them first.
            _add_view(session, table, stores.lake.folder(table).files(vod_ids, verified=False), vod_ids)
        elif table in SOURCES and vod_ids is None:
            _add_view(session, table, stores.lake.folder(table).files(), None)
        elif table in SOURCES:
            # A few VODs' rows are read once and kept.
            rows = select_files(stores.lake.folder(table).holding(vod_ids or ()), table.columns)
            session.execute(f"create table lake.{table.name} as {rows} where vod_id in (from scope)")
        else:
            name = f"{'catalog' if table in SNAPSHOTS else 'operator'}.{table.name}"
            rows = f"select unnest(from_json_strict(?, '{json.dumps([table.columns])}'), max_depth := 2)"
            for page, text in enumerate(inputs.as_json(stores.control, table.name, vod_ids)):
                session.execute(f"insert into {name} {rows}" if page else f"create table {name} as {rows}", [text])
