"""Run the operator's own query over the lake and its models."""

import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import psutil

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.leftovers import without_leftovers
from bazaarghost_dagster.base.wording import size
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake.tables import CROPS, SNAPSHOTS
from bazaarghost_dagster.stores.lake.warehouse import Session, open_warehouse, path_list

LIST_TABLES = """
    select if(table_schema = 'main', '', table_schema || '.') || table_name as "table",
        string_agg(column_name, ', ' order by ordinal_position) as columns
    from information_schema.columns group by table_schema, table_name order by table_schema <> 'main', 1
"""
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_ROWS_PER_FETCH = 1_000
_PARSING_BYTES = 300_000_000

Values = tuple[Any, ...]


@contextmanager
def run_query(stores: Stores, query: str) -> Iterator[tuple[list[str], Iterator[Values]]]:
    """Yield the columns' names and a stream of rows."""
    with _session_for(stores, query) as session:
        names = [column[0] for column in session.execute(query).description]
        yield names, _rows(session)


def write_parquet(stores: Stores, query: str, path: Path) -> int:
    """Returns the number of rows. The file appears only when it is whole."""
    if path.exists() and not path.is_file():
        raise BadInput(f"{path} is not a file.")
    with _session_for(stores, query) as session:
        try:
            with without_leftovers(stores.home, path) as temporary:
                session.sql(_without_semicolons(query)).write_parquet(str(temporary.resolve()))
                [(rows,)] = session.execute(f"select count(*) from read_parquet({path_list([temporary])})").fetchall()
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}.") from None
    return int(rows)


@contextmanager
def _session_for(stores: Stores, query: str) -> Iterator[Session]:
    with open_warehouse(stores) as session:
        for table in SNAPSHOTS:  # as they are now, and whatever has become of their files
            session.execute(f"create view lake.{table.name} as from catalog.{table.name}")
        if "crops" in query.lower():
            stores.lake.folder(CROPS).files()  # which verifies them
        try:
            with _parsing_memory_limited():
                statements = session.extract_statements(query)
            if len(statements) != 1 or statements[0].type not in _READING:
                raise BadInput("Give one query, such as SELECT or DESCRIBE: the lake cannot be changed with SQL.")
            yield session
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.Error as error:
            raise BadInput(_explain(error)) from None


@contextmanager
def _parsing_memory_limited() -> Iterator[None]:
    """DuckDB's own limit does not cover its parser, to which a few thousand open brackets are gigabytes."""
    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + _PARSING_BYTES, hard))
    try:
        yield
    except (duckdb.OutOfMemoryException, MemoryError):
        raise BadInput(f"The query is too long or too deeply nested to read in {size(_PARSING_BYTES)}.") from None
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _without_semicolons(query: str) -> str:
    """DuckDB puts the query in brackets to write it. One in a string or a comment is not a token."""
    raw = bytearray(query.encode())
    for offset, _ in duckdb.tokenize(query):
        raw[offset] = ord(" ") if raw[offset] == ord(";") else raw[offset]
    return f"{raw.decode()}\n"


def _rows(session: Session) -> Iterator[Values]:
    while rows := session.fetchmany(_ROWS_PER_FETCH):
        yield from rows


def _explain(error: duckdb.Error) -> str:
    """DuckDB's message, without its drawing of the query."""
    message = str(error).partition("\nLINE ")[0].strip()
    if isinstance(error, duckdb.CatalogException):
        return f"{message} `bazaarghost sql` alone lists the tables."
    return message
