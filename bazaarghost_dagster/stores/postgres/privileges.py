"""Ask a server whether it would let us migrate it, without trying."""

from collections.abc import Sequence

from bazaarghost_dagster.stores.postgres.connection import Connection


def may_create_schemas(connection: Connection) -> bool:
    return bool(connection.execute("select where has_database_privilege(current_database(), 'create')").rowcount)


def offers_extension(connection: Connection, name: str) -> bool:
    return bool(connection.execute("select from pg_available_extensions where name = %s", [name]).rowcount)


def has_or_may_create_roles(connection: Connection, roles: Sequence[str]) -> bool:
    query = """
        select from pg_roles where rolname = current_user and (rolsuper or rolcreaterole
            or (select count(*) from pg_roles where rolname = any(%s) and pg_has_role(oid, 'member')) = %s)
    """
    return bool(connection.execute(query, [list(roles), len(roles)]).rowcount)
