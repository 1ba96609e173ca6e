"""Apply a folder of `<version>_<name>.sql` files, recorded the way the Supabase CLI records them."""

from collections.abc import Collection
from pathlib import Path

from psycopg import sql

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.stores.postgres.connection import Connection

_LOCK = 0x6768_6F73


def migration_files(folder: Path) -> dict[str, Path]:
    """By version, in order."""
    return {_version(path): path for path in sorted(folder.glob("*.sql"))}


def pending_migrations(connection: Connection, folder: Path, ledger_schema: str) -> list[Path]:
    files = migration_files(folder)
    ledger = sql.Identifier(ledger_schema, "schema_migrations")
    found = connection.execute("select to_regclass(%s) as ledger", [ledger.as_string()]).fetchone()
    if not found or found["ledger"] is None:
        return list(files.values())
    applied = {row["version"] for row in connection.execute(sql.SQL("select version from {}").format(ledger))}
    # Supabase's ledger may also list the operator's own migrations.
    if ledger_schema != "supabase_migrations" and applied - files.keys():
        raise PermanentError("This database was written by a newer Bazaar Ghost: upgrade to open it.")
    return [path for version, path in files.items() if version not in applied]


def migrate(connection: Connection, folder: Path, ledger_schema: str, only: Collection[str] | None = None) -> list[str]:
    """Apply what is pending, or `only` these versions of it, all or nothing. Returns the names of the files."""
    if not pending_migrations(connection, folder, ledger_schema):
        return []
    ledger = sql.Identifier(ledger_schema, "schema_migrations")
    with connection.transaction():
        connection.execute("select pg_advisory_xact_lock(%s)", [_LOCK])
        connection.execute(sql.SQL("create schema if not exists {}").format(sql.Identifier(ledger_schema)))
        connection.execute(
            sql.SQL("create table if not exists {} (version text primary key, statements text[], name text)").format(
                ledger
            )
        )
        pending = pending_migrations(connection, folder, ledger_schema)
        pending = [path for path in pending if only is None or _version(path) in only]
        for path in pending:
            connection.execute(path.read_bytes())
            connection.execute(
                sql.SQL("insert into {} (version, name) values (%s, %s)").format(ledger),
                [_version(path), path.stem.partition("_")[2]],
            )
    return [path.name for path in pending]


def _version(path: Path) -> str:
    return path.stem.partition("_")[0]
