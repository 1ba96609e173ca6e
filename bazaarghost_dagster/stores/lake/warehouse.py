"""An in-memory DuckDB with the SQL models: views over the lake, and over the catalog and decisions from Postgres."""

import glob
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from bazaarghost_dagster.base.links import TIME_FORMATS
from bazaarghost_dagster.base.settings import ModelSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import inputs
from bazaarghost_dagster.stores.lake.sessions import large_session, small_session
from bazaarghost_dagster.stores.lake.sql_files import WHOLE_LAKE, models_by_name, with_inputs
from bazaarghost_dagster.stores.lake.tables import CROPS, SNAPSHOTS, SOURCES, Table

if TYPE_CHECKING:
    import polars as pl

Session = duckdb.DuckDBPyConnection
Row = dict[str, Any]
Record = TypeVar("Record")

_FEW_VODS = 200
_IN_SCOPE = " where vod_id in (from scope)"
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
_REVIEWS = Table(
    "reviews",
    {
        "vod_id": "varchar",
        "slot": "integer",
        **dict.fromkeys(("queue", "read_name", "read_state", "rank"), "varchar"),
        "reviewed_at": "timestamptz",
    },
)
_SETTINGS = Table("settings", {"show_unconfirmed": "boolean"})
_PLATFORMS = Table("platforms", {"platform": "varchar", "time_format": "varchar"})
_TABLES = {
    f"{schema}.{table.name}": table
    for schema, tables in {
        "lake": SOURCES,
        "catalog": (*SNAPSHOTS, _PLATFORMS),
        "operator": (*_DECISIONS, _REVIEWS, _SETTINGS),
    }.items()
    for table in tables
}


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
def open_warehouse(
    stores: Stores, vod_ids: Collection[str] | None = None, *, only: Collection[str] = ()
) -> Iterator[Session]:
    """With `vod_ids`, the same models see those VODs alone, which is how publishing stays incremental.

    `only` names the models and tables that will be read, which spares loading the rest.
    """
    names = with_inputs(only) if only else _all_names(is_whole_lake=vod_ids is None)
    reads_lake = any(_TABLES.get(name) in SOURCES for name in names)
    # The models join and sort. Who reads the bare tables only goes through them, which takes little memory.
    is_large = reads_lake and not names.issubset(_TABLES) and (vod_ids is None or len(vod_ids) > _FEW_VODS)
    with (
        stores.lake.reading() if reads_lake else nullcontext(),
        large_session(stores.home) if is_large else small_session() as session,
    ):
        session.execute("create schema lake; create schema catalog; create schema operator")
        if vod_ids is not None:
            session.execute("create table scope as select unnest(?::varchar[]) as id", [list(vod_ids)])
        for name in sorted(names):
            _add(stores, session, name, vod_ids)
        try:
            yield session
        except duckdb.Error:
            if "lake.crops" in names:
                stores.lake.folder(CROPS).files()  # The only ones not verified yet. If one is the cause, this names it.
            raise


def open_decisions(stores: Stores) -> AbstractContextManager[Session]:
    """The operator's decisions and the macros alone, which need no lake."""
    return open_warehouse(stores, only=[f"operator.{table.name}" for table in _DECISIONS])


def add_view(session: Session, name: str, query: str) -> None:
    """It is checked only when it is read, as checking costs about as much as running it on a few VODs."""
    session.execute(f"create or replace view {name} with (defer_binding) as {query}")


def keep_rows(session: Session, *views: str) -> None:
    """Run these now, in this order, instead of again for each query that reads them."""
    for name in views:
        rename = f"alter table {name}_rows rename to {name.rpartition('.')[2]}"
        session.execute(f"create table {name}_rows as from {name}; drop view {name}; {rename}")


def use_crops(stores: Stores, session: Session, vod_ids: Collection[str]) -> None:
    """In a session over some VODs, verify the crops of these, and read no file that holds none of theirs."""
    add_view(session, "lake.crops", select_files(stores.lake.folder(CROPS).holding(vod_ids), CROPS.columns) + _IN_SCOPE)


def _all_names(*, is_whole_lake: bool) -> set[str]:
    """Publishing, which sees a few VODs, reads neither the reviews nor the models about the whole lake."""
    models = {name for name, model in models_by_name().items() if is_whole_lake or model.folder not in WHOLE_LAKE}
    return models | {name for name, table in _TABLES.items() if is_whole_lake or table is not _REVIEWS}


def _add(stores: Stores, session: Session, name: str, vod_ids: Collection[str] | None) -> None:
    if not (table := _TABLES.get(name)):
        add_view(session, name, models_by_name()[name].sql)
    elif table in SOURCES:
        # Crops are most of the bytes, and seldom wanted. Whoever wants them verifies them first.
        folder, is_wanted = stores.lake.folder(table), table is not CROPS
        files = folder.holding(vod_ids) if vod_ids and is_wanted else folder.files(vod_ids, verified=is_wanted)
        add_view(session, name, select_files(files, table.columns) + ("" if vod_ids is None else _IN_SCOPE))
    else:
        rows = f"select unnest(from_json_strict(?, '{json.dumps([table.columns])}'), max_depth := 2)"
        for page, text in enumerate(_as_json(stores, table, vod_ids)):
            session.execute(f"insert into {name} {rows}" if page else f"create table {name} as {rows}", [text])


def _as_json(stores: Stores, table: Table, vod_ids: Collection[str] | None) -> list[str]:
    if table is _SETTINGS:
        return [json.dumps([stores.home.settings(ModelSettings).model_dump()])]
    if table is _PLATFORMS:
        return [json.dumps([{"platform": name, "time_format": text} for name, text in TIME_FORMATS.items()])]
    return inputs.as_json(stores.control, table.name, vod_ids)
