"""Copy every table out and in again with COPY, so that a backup needs no `pg_dump` of the right version."""

from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import TopologicalSorter
from typing import IO

import psycopg
from psycopg import sql

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.stores.control import earlier_catalog
from bazaarghost_dagster.stores.control.database import MIGRATIONS, column, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection
from bazaarghost_dagster.stores.postgres.migrations import migrate

SCHEMAS = ["control", "dagster"]
# These describe the installation or its running processes, not its work.
_LEFT_OUT = ["alembic_version", "secondary_indexes", "daemon_heartbeats"]
_BLOCK = 1 << 20


@contextmanager
def frozen(control: Connection) -> Iterator[None]:
    """Inside, the database is read as it was on entering."""
    with control.transaction():
        control.execute("set transaction isolation level repeatable read, read only")
        control.execute("set local datestyle = 'ISO'; set local statement_timeout = 0")
        control.execute("select true")  # The first query takes the snapshot.
        yield


@contextmanager
def loading(control: Connection) -> Iterator[None]:
    """One transaction, with no time limit."""
    try:
        with control.transaction():
            control.execute("set local statement_timeout = 0")
            yield
    except (psycopg.DataError, psycopg.IntegrityError, psycopg.ProgrammingError) as error:
        cause = str(error).splitlines()[0]
        raise PermanentError(f"The backup does not fit this database, so nothing was changed: {cause}") from None


@contextmanager
def schema_as_of(control: Connection, versions: list[str]) -> Iterator[None]:
    """Inside `loading`. The block finds the tables as these migrations left them, and the later ones then run.

    So a migration that moves data does the same to an older backup's rows.
    """
    if set(versions) != set(applied_migrations(control)):
        _refuse_to_drop_others_views(control)
        control.execute("drop schema ops, control, control_migrations cascade")
        migrate(control, MIGRATIONS, "control_migrations", only=versions)
    yield
    migrate(control, MIGRATIONS, "control_migrations")


def _refuse_to_drop_others_views(control: Connection) -> None:
    query = """
        select ev_class::regclass::text
        from pg_depend join pg_rewrite on (classid, objid) = ('pg_rewrite'::regclass, pg_rewrite.oid)
        join pg_class as reader on reader.oid = ev_class join pg_class as source on source.oid = refobjid
        where source.relnamespace = any(%(ours)s::regnamespace[])
            and reader.relnamespace <> all(%(ours)s::regnamespace[])
    """
    if view := scalar(control, query, {"ours": ["control", "ops"]}):
        raise PermanentError(
            f"An older release's backup makes the pipeline's tables anew, and your view {view} reads them: "
            "drop it, restore, and create it again. Nothing was changed."
        )


def applied_migrations(control: Connection) -> list[str]:
    return column(control, "select version from control_migrations.schema_migrations order by version")


def holds_anything(control: Connection) -> bool:
    query = """
        select exists (select from control.streamers) or exists (select from control.vods)
            or exists (select from control.hidden_players)
    """
    return bool(scalar(control, query))


def holds_a_catalog(control: Connection) -> bool:
    """Hidden streamers alone are none: they are carried over to a new database."""
    query = "select exists (select from control.vods) or exists (select from control.streamers where hidden_at is null)"
    return bool(scalar(control, query))


def holds_work(control: Connection) -> bool:
    """Discovered streamers are none: a new home finds those by itself."""
    query = "select exists (select from control.vods) or exists (select from control.hidden_players)"
    return bool(scalar(control, query))


def refers_to_a_lake(control: Connection) -> bool:
    """Whether there must be one. Cataloging alone needs none."""
    query = "select exists (select from control.chunks where scanned_at is not null)"
    return bool(scalar(control, query)) or earlier_catalog.is_pending(control)


def columns_by_table(control: Connection) -> dict[str, list[str]]:
    """By `schema.table`, each table after those that it refers to."""
    rows = control.execute(
        """
        select nspname || '.' || relname as name,
            array(
                select attname::text from pg_attribute
                where attrelid = class.oid and attnum > 0 and not attisdropped and attgenerated = '' order by attnum
            ) as columns,
            array(
                select nspname || '.' || parent.relname
                from pg_constraint join pg_class as parent on parent.oid = confrelid
                where conrelid = class.oid and confrelid <> class.oid
            ) as parents
        from pg_class as class join pg_namespace on pg_namespace.oid = relnamespace
        where relkind = 'r' and nspname = any(%s) and relname <> all(%s)
        order by name
        """,
        [SCHEMAS, _LEFT_OUT],
    ).fetchall()
    columns = {row["name"]: row["columns"] for row in rows}
    order = TopologicalSorter({row["name"]: row["parents"] for row in rows}).static_order()
    return {name: columns[name] for name in order}


def copy_out(control: Connection, table: str, columns: list[str], target: IO[bytes]) -> int:
    with control.cursor() as cursor:
        with cursor.copy(sql.SQL("copy {} to stdout").format(_with_columns(table, columns))) as copy:
            for block in copy:
                target.write(block)
        return cursor.rowcount


def copy_in(control: Connection, table: str, columns: list[str], source: IO[bytes]) -> int:
    with control.cursor() as cursor:
        with cursor.copy(sql.SQL("copy {} from stdin").format(_with_columns(table, columns))) as copy:
            while block := source.read(_BLOCK):
                copy.write(block)
        return cursor.rowcount


def empty(control: Connection, tables: list[str]) -> None:
    control.execute(sql.SQL("truncate {}").format(sql.SQL(", ").join(map(_identifier, tables))))


def sequence_values(control: Connection) -> dict[str, int]:
    query = "select schemaname || '.' || sequencename as name, last_value from pg_sequences where schemaname = any(%s)"
    return {row["name"]: row["last_value"] or 0 for row in control.execute(query, [SCHEMAS])}


def advance_sequences(control: Connection, values: dict[str, int]) -> None:
    """Never backwards, as a rollback would not undo that."""
    for name, current in sequence_values(control).items():
        if values.get(name, 0) > current:
            control.execute("select setval(%s, %s)", [name, values[name]])


def _identifier(table: str) -> sql.Identifier:
    return sql.Identifier(*table.split("."))


def _with_columns(table: str, columns: list[str]) -> sql.Composed:
    return sql.SQL("{} ({})").format(_identifier(table), sql.SQL(", ").join(map(sql.Identifier, columns)))
