"""An in-memory DuckDB with the SQL models: views over the lake, and over the catalog and decisions from Postgres."""

import glob
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from bazaarghost_dagster.base.links import TIME_FORMATS
from bazaarghost_dagster.base.settings import SettingsGroup
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import inputs
from bazaarghost_dagster.stores.lake.sessions import large_session, small_session
from bazaarghost_dagster.stores.lake.sql_files import WHOLE_LAKE, models_by_name
from bazaarghost_dagster.stores.lake.tables import CROPS, SNAPSHOTS, SOURCES, Table

if TYPE_CHECKING:
    import polars as pl

Session = duckdb.DuckDBPyConnection
Row = dict[str, Any]
Record = TypeVar("Record")

_FEW_VODS = 200
_DECISIONS = (
    Table(
        "corrections",
        {"vod_id": "varchar", "slot": "integer", "name": "varchar", "removed": "boolean", "winner": "varchar"},
    ),
    Table("hidden_players", {"lower_name": "varchar", "is_exact": "boolean"}),
    Table("held_names", {"vod_id": "varchar", "subject": "varchar", "held_name": "varchar"}),
    Table("hidden_streamers", {"streamer_id": "varchar"}),
    Table("withheld_videos", {"vod_id": "varchar", "reason": "varchar"}),
    Table("public_addresses", {"vod_id": "varchar", "url": "varchar"}),
)
REVIEWS = Table(
    "reviews",
    {
        "vod_id": "varchar",
        "slot": "integer",
        **dict.fromkeys(("queue", "read_name", "read_state", "rank"), "varchar"),
        "reviewed_at": "timestamptz",
    },
)


class ModelSettings(SettingsGroup):
    show_unconfirmed: bool = False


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

    with small_session() as session:
        return pl.DataFrame(session.sql(query)).schema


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
    tables = (*SOURCES, *SNAPSHOTS, *_DECISIONS, *([REVIEWS] if vod_ids is None else []))
    with open_sources(stores, tables, vod_ids) as session:
        show_unconfirmed = stores.home.settings(ModelSettings).show_unconfirmed
        session.execute("create table operator.settings as select ? as show_unconfirmed", [show_unconfirmed])
        platforms = "create table catalog.platforms as select unnest(?) as platform, unnest(?) as time_format"
        session.execute(platforms, [list(TIME_FORMATS), list(TIME_FORMATS.values())])
        for model in models_by_name().values():
            if vod_ids is None or model.folder not in WHOLE_LAKE:
                add_view(session, model.name, model.sql)
        yield session


@contextmanager
def open_decisions(stores: Stores) -> Iterator[Session]:
    """The operator's decisions and the macros alone, which need no lake."""
    with small_session() as session:
        _add_tables(stores, session, _DECISIONS, None)
        yield session


@contextmanager
def open_sources(stores: Stores, tables: Iterable[Table], vod_ids: Collection[str] | None) -> Iterator[Session]:
    """These tables and the macros, with no model."""
    is_small = vod_ids is not None and len(vod_ids) <= _FEW_VODS
    with stores.lake.reading(), small_session() if is_small else large_session(stores.home) as session:
        try:
            _add_tables(stores, session, tables, vod_ids)
            yield session
        except duckdb.Error:
            stores.lake.folder(CROPS).files()  # The only ones not verified yet. If one is the cause, this names it.
            raise


def add_view(session: Session, name: str, query: str) -> None:
    """It is checked only when it is read, as checking costs about as much as running it on a few VODs."""
    session.execute(f"create or replace view {name} with (defer_binding) as {query}")


def keep_rows(session: Session, *model_names: str) -> None:
    """Run these models now, in this order, instead of again for each query that reads them."""
    for name in model_names:
        session.execute(f"drop view {name}; create table {name} as {models_by_name()[name].sql}")


def use_crops(stores: Stores, session: Session, vod_ids: Collection[str]) -> None:
    """In a session over some VODs, verify the crops of these, and read no file that holds none of theirs."""
    add_view(session, "lake.crops", _select(CROPS, stores.lake.folder(CROPS).holding(vod_ids), vod_ids))


def _select(table: Table, files: Sequence[Path], vod_ids: Collection[str] | None) -> str:
    return select_files(files, table.columns) + ("" if vod_ids is None else " where vod_id in (from scope)")


def _add_tables(stores: Stores, session: Session, tables: Iterable[Table], vod_ids: Collection[str] | None) -> None:
    session.execute("create schema lake; create schema catalog; create schema operator")
    if vod_ids is not None:
        session.execute("create table scope as select unnest(?::varchar[]) as id", [list(vod_ids)])
    for table in tables:
        if table not in SOURCES:
            name = f"{'catalog' if table in SNAPSHOTS else 'operator'}.{table.name}"
            rows = f"select unnest(from_json_strict(?, '{json.dumps([table.columns])}'), max_depth := 2)"
            for page, text in enumerate(inputs.as_json(stores.control, table.name, vod_ids)):
                session.execute(f"insert into {name} {rows}" if page else f"create table {name} as {rows}", [text])
        elif vod_ids is None or table is CROPS:
            # Crops are most of the bytes, and seldom wanted. Whoever wants them verifies them first.
            files = stores.lake.folder(table).files(vod_ids, verified=table is not CROPS)
            add_view(session, f"lake.{table.name}", _select(table, files, vod_ids))
        else:
            # A few VODs' rows are read once and kept.
            rows = _select(table, stores.lake.folder(table).holding(vod_ids), vod_ids)
            session.execute(f"create table lake.{table.name} as {rows}")
