"""Apply a folder of `<version>_<name>.sql` files, recorded the way the Supabase CLI records them."""

from collections.abc import Collection
from pathlib import Path

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.stores.postgres.connection import Connection

_LOCK = 0x6768_6F73


def migration_files(folder: Path) -> dict[str, Path]:
    """By version, in order."""
    return {_version(path): path for path in sorted(folder.glob("*.sql"))}


def pending_migrations(connection: Connection, folder: Path, ledger_schema: str) -> list[Path]:
    files = migration_files(folder)
    ledger = f"{ledger_schema}.schema_migrations"
    if not connection.execute("select where to_regclass(%s) is not null", [ledger]).rowcount:
        return list(files.values())
    applied = {row["version"] for row in connection.execute(f"select version from {ledger}")}
    # Supabase's ledger may also list the operator's own migrations.
    if ledger_schema != "supabase_migrations" and applied - files.keys():
        raise PermanentError("This database was written by a newer Bazaar Ghost: upgrade to open it.")
    return [path for version, path in files.items() if version not in applied]


def migrate(connection: Connection, folder: Path, ledger_schema: str, only: Collection[str] | None = None) -> list[str]:
    """Apply what is pending, or `only` these versions of it, all or nothing. Returns the names of the files."""
    if not pending_migrations(connection, folder, ledger_schema):
        return []
    ledger = f"{ledger_schema}.schema_migrations"
    with connection.transaction():
        connection.execute("select pg_advisory_xact_lock(%s)", [_LOCK])
        connection.execute(f"create schema if not exists {ledger_schema}")
        connection.execute(
            f"create table if not exists {ledger} (version text primary key, statements text[], name text)"
        )
        pending = pending_migrations(connection, folder, ledger_schema)
        pending = [path for path in pending if only is None or _version(path) in only]
        for path in pending:
            connection.execute(path.read_bytes())
            version, _, name = path.stem.partition("_")
            connection.execute(f"insert into {ledger} (version, name) values (%s, %s)", [version, name])
    return [path.name for path in pending]


def _version(path: Path) -> str:
    return path.stem.partition("_")[0]
