"""Open the pipeline's Postgres with its schema up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.postgres.connection import Connection, connect, database_url
from bazaarghost_dagster.stores.postgres.migrations import migrate

MIGRATIONS = Path(__file__).parent / "migrations"


@contextmanager
def open_control(home: Home) -> Iterator[Connection]:
    with connect(database_url(home)) as connection:
        try:
            migrate(connection, MIGRATIONS, "control_migrations")
            yield connection
        except psycopg.OperationalError as error:
            raise TransientError(f"Postgres broke off: {str(error).splitlines()[0]}") from error


def column(control: Connection, query: str, parameters: Any = None) -> list[Any]:
    """The first column of every row."""
    return [next(iter(row.values())) for row in control.execute(query, parameters)]


def scalar(control: Connection, query: str, parameters: Any = None) -> Any:
    """The first column of the first row, or None."""
    return next(iter(column(control, query, parameters)), None)
