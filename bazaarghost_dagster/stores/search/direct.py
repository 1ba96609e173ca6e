"""Call the search functions over a Postgres connection, the way PostgREST would."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Literal

import psycopg
from psycopg import sql

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.stores.postgres.connection import Connection, Row, connect
from bazaarghost_dagster.stores.search.failures import UNKNOWN_FUNCTION, failure
from bazaarghost_dagster.stores.search.schema import migrate_search

Role = Literal["anon", "service_role"]
_TIMEOUTS: dict[Role, str] = {"anon": "3s", "service_role": "60s"}
_SIGNATURE = """
    select proretset as returns_rows, coalesce(proargnames[1:pronargs - pronargdefaults], '{}') as required,
        (select coalesce(jsonb_object_agg(proargnames[place], type::regtype::text), '{}')
            from unnest(proargtypes) with ordinality as arguments (type, place)) as types
    from pg_proc where pronamespace = 'public'::regnamespace and proname = %s
"""


class DirectDatabase:
    """Safe to share between threads: each call has a connection to itself, which is then kept for the next."""

    def __init__(self, find_url: Callable[[], str], role: Role) -> None:
        # Asked again for each new connection, because a restarted private cluster may have another port.
        self._find_url = find_url
        self._role = role
        self._idle: list[Connection] = []
        self._signatures: dict[str, Row] = {}  # by function

    def rpc(self, name: str, arguments: Mapping[str, Any] | None = None, *, visitor: str | None = None) -> Any:
        try:
            return self._call_on_live_connection(name, arguments or {}, visitor)
        except psycopg.Error as error:
            if error.sqlstate is None:
                raise TransientError(f"Lost the search database: {str(error).splitlines()[0]}") from None
            raise failure(name, error.sqlstate, error.diag.message_primary or "") from None

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _call_on_live_connection(self, name: str, arguments: Mapping[str, Any], visitor: str | None) -> Any:
        while True:
            kept = self._take_idle()
            connection = kept or self._connect()
            try:
                return self._call(connection, name, arguments, visitor)
            except psycopg.OperationalError:
                # A kept connection may predate a restart. Every function is safe to call twice.
                if not (kept and connection.closed):
                    raise
            finally:
                if not connection.closed:
                    self._idle.append(connection)

    def _take_idle(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _connect(self) -> Connection:
        connection = connect(self._find_url())
        try:
            migrate_search(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _call(self, connection: Connection, name: str, arguments: Mapping[str, Any], visitor: str | None) -> Any:
        signature = self._signatures.get(name) or connection.execute(_SIGNATURE, [name]).fetchone()
        if signature is None or not set(signature["required"]) <= arguments.keys() <= signature["types"].keys():
            raise failure(name, UNKNOWN_FUNCTION, f"There is no function {name} with these arguments.")
        self._signatures[name] = signature
        with connection.transaction():
            connection.execute(
                "select set_config('role', %s, true), set_config('statement_timeout', %s, true),"
                " set_config('timezone', 'UTC', true), set_config('request.headers', %s, true)",
                [self._role, _TIMEOUTS[self._role], json.dumps({"x-forwarded-for": visitor})],
            )
            statement = _statement(name, signature, list(arguments))
            [row] = connection.execute(statement, [json.dumps(arguments)] if arguments else None)
        return row["answer"]


def _statement(name: str, signature: Row, given: list[str]) -> sql.Composed:
    """The arguments travel as one JSON object, from which Postgres casts each to its declared type."""
    call = sql.SQL("{}({})").format(
        sql.Identifier("public", name),
        sql.SQL(", ").join(sql.SQL("{0} => given.{0}").format(sql.Identifier(key)) for key in given),
    )
    shape = "(select coalesce(json_agg(r), '[]') from {} as r)" if signature["returns_rows"] else "to_json({})"
    statement = sql.SQL(f"select {shape} as answer").format(call)
    if not given:
        return statement
    columns = (sql.SQL("{} {}").format(sql.Identifier(key), sql.SQL(signature["types"][key])) for key in given)
    return statement + sql.SQL(" from json_to_record(%s) as given ({})").format(sql.SQL(", ").join(columns))
