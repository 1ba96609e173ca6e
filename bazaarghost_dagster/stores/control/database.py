"""Open the pipeline's Postgres with its schema up to date, and read typed rows from it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import psycopg
from psycopg.types.json import Jsonb

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores import partners
from bazaarghost_dagster.stores.postgres.connection import Connection, connect, database_url
from bazaarghost_dagster.stores.postgres.migrations import migrate

MIGRATIONS = Path(__file__).parent / "migrations"
Record = TypeVar("Record")


_kept: dict[str, Connection] = {}  # by address


@contextmanager
def open_control(home: Home, *, keep: bool = False) -> Iterator[Connection]:
    """`keep` is for sensors, which come every few seconds: logging in would cost more than their queries."""
    url = database_url(home)
    kept = _kept.pop(url, None) if keep else None
    connection = kept if kept and _answers(kept) else connect(url)
    try:
        if connection is not kept:
            migrate(connection, MIGRATIONS, "control_migrations")
        check_partner(home, connection)
        yield connection
    except psycopg.OperationalError as error:
        raise TransientError(f"Postgres broke off: {str(error).splitlines()[0]}") from error
    finally:
        if not keep or _kept.setdefault(url, connection) is not connection:
            connection.close()


def _answers(connection: Connection) -> bool:
    """Not after a restart of Postgres."""
    with suppress(psycopg.Error):
        return bool(scalar(connection, "select true from control.facts limit 1"))
    connection.close()
    return False


def check_partner(home: Home, control: Connection) -> None:
    """An empty lake goes with any database, and one from before there were ids with any that is not empty."""
    theirs = partners.id_in_lake(home)
    if theirs and theirs == scalar(control, "select value from control.facts where key = %s", [partners.HOME_ID]):
        return
    if partners.lake_has_rows(home) and not (home.path / partners.RESTORE_MARKER).exists():
        if not scalar(control, "select exists (select from control.streamers) or exists (select from control.vods)"):
            raise partners.DatabaseLost.of(home)
        if theirs:
            raise partners.WrongDatabase.of(home)


def records(control: Connection, kind: type[Record], query: str, parameters: Any = None) -> list[Record]:
    """Each row as the dataclass `kind`. Columns that it has no field for are left out."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return [kind(**{name: row[name] for name in names}) for row in control.execute(query, parameters)]


def column(control: Connection, query: str, parameters: Any = None) -> list[Any]:
    """The first column of every row."""
    return [next(iter(row.values())) for row in control.execute(query, parameters)]


def scalar(control: Connection, query: str, parameters: Any = None) -> Any:
    """The first column of the first row, or None."""
    return next(iter(column(control, query, parameters)), None)


def execute_each(control: Connection, query: str, rows: Iterable[Any]) -> None:
    with control.transaction(), control.cursor() as cursor:
        cursor.executemany(query, rows)


def upsert(control: Connection, table: str, rows: Iterable[Any], *, only_new: bool = False) -> list[str]:
    """Takes dataclasses whose first field is the key. Returns the new and the changed. A None overwrites nothing."""
    by_key = {next(iter(vars(row).values())): vars(row) for row in rows}
    if not by_key:
        return []
    key, *names = next(iter(by_key.values()))
    columns, known = ", ".join(names), ", ".join(f"known.{name}" for name in names)
    told = ", ".join(f"coalesce(excluded.{name}, known.{name})" for name in names)
    update = f"update set ({columns}) = ({told}) where ({known}) is distinct from ({told})"
    query = f"""
        insert into control.{table} as known ({key}, {columns})
        select {key}, {columns} from jsonb_populate_recordset(null::control.{table}, %s) order by 1
        on conflict ({key}) do {"nothing" if only_new else update} returning {key}
    """
    return column(control, query, [Jsonb(list(by_key.values()), partial(json.dumps, default=str))])
