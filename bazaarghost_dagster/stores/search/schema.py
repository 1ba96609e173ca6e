"""Bring a Postgres database up to date with `supabase/migrations`."""

from contextlib import suppress

from psycopg import errors, sql

from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.stores.postgres.connection import Connection
from bazaarghost_dagster.stores.postgres.migrations import migrate, pending_migrations

API_ROLES = ("anon", "authenticated", "service_role")
_LEDGER = "supabase_migrations"


def migrate_search(connection: Connection) -> list[str]:
    """Apply what is pending, and return the names of the files."""
    folder = bundled("supabase/migrations")
    try:
        if not pending_migrations(connection, folder, _LEDGER):
            return []
        create_api_roles(connection)
        return migrate(connection, folder, _LEDGER)
    except errors.InsufficientPrivilege as error:
        raise PermanentError(
            f"Cannot set up the search database ({error.diag.message_primary}): "
            "its user must own the database and have CREATEROLE."
        ) from None
    except (errors.UndefinedFile, errors.FeatureNotSupported) as error:
        raise PermanentError(
            f"Cannot set up the search database ({error.diag.message_primary}): "
            "it needs Postgres 14 or newer with its contrib extensions."
        ) from None


def create_api_roles(connection: Connection) -> None:
    """Create the roles that Supabase provides, and let this user act as them."""
    for role in API_ROLES:
        found = connection.execute(
            "select pg_has_role(oid, case when current_setting('server_version_num')::integer < 160000"
            " then 'member' else 'set' end) as usable from pg_roles where rolname = %s",
            [role],
        ).fetchone()
        # Roles belong to the whole cluster, so another database's migration may get there first.
        if found is None:
            with suppress(errors.DuplicateObject, errors.UniqueViolation):
                connection.execute(sql.SQL("create role {} nologin").format(sql.Identifier(role)))
        if found is None or not found["usable"]:
            with suppress(errors.UniqueViolation):
                connection.execute(sql.SQL("grant {} to current_user").format(sql.Identifier(role)))
