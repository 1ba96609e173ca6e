"""Run the operator's own query over the lake and its models."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake.session import Session
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

LIST_TABLES = """
    select if(table_schema = 'main', '', table_schema || '.') || table_name as "table",
        string_agg(column_name, ', ' order by ordinal_position) as columns
    from information_schema.columns group by table_schema, table_name order by table_schema <> 'main', 1
"""
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_ROWS_PER_FETCH = 1_000

Values = tuple[Any, ...]


@contextmanager
def run_query(stores: Stores, query: str) -> Iterator[tuple[list[str], Iterator[Values]]]:
    """Yield the columns' names and a stream of rows."""
    with open_warehouse(stores) as session:
        try:
            statements = session.extract_statements(query)
            if len(statements) != 1 or statements[0].type not in _READING:
                raise BadInput("Give one query, such as SELECT or DESCRIBE: the lake cannot be changed with SQL.")
            names = [column[0] for column in session.execute(query).description]
            yield names, _rows(session)
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.Error as error:
            raise BadInput(_explain(error)) from None


def _rows(session: Session) -> Iterator[Values]:
    while rows := session.fetchmany(_ROWS_PER_FETCH):
        yield from rows


def _explain(error: duckdb.Error) -> str:
    """DuckDB's message, without its drawing of the query."""
    message = str(error).partition("\nLINE ")[0].strip()
    if isinstance(error, duckdb.CatalogException):
        return f"{message} `bazaarghost sql` alone lists the tables."
    return message
