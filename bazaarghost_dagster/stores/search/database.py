"""The one seam to the search database: Supabase where it is configured, else the pipeline's Postgres."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import Any, Protocol

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.partners import lake_has_rows
from bazaarghost_dagster.stores.postgres.connection import database_url
from bazaarghost_dagster.stores.search.direct import DirectDatabase
from bazaarghost_dagster.stores.search.settings import SupabaseSettings


class SearchDatabase(Protocol):
    def rpc(self, name: str, arguments: Mapping[str, Any] | None = None, *, visitor: str | None = None) -> Any:
        """Call a SQL function with JSON arguments, in a transaction of its own, and return its answer as JSON.

        `visitor` is the address of whoever asked our server, by which the inbox limits them.
        An outage raises `TransientError`; a refusal, a bad key or missing migrations raise `PermanentError`.
        """

    def close(self) -> None: ...


_kept: dict[Path, SearchDatabase] = {}  # by home


def open_search_database(home: Home, *, public: bool = False) -> AbstractContextManager[SearchDatabase]:
    """Act as the publisher, or with `public` as a visitor (on Supabase, if there is a publishable key).

    Nothing connects until the first call.
    """
    return closing(_database(home, public))


def kept_search_database(home: Home) -> AbstractContextManager[SearchDatabase]:
    """The publisher's, left open for a process that comes again within seconds."""
    if home.path not in _kept:
        _kept[home.path] = _database(home, public=False)
    return nullcontext(_kept[home.path])


def _database(home: Home, public: bool) -> SearchDatabase:
    settings = home.settings(SupabaseSettings)
    if settings.url is None:
        return DirectDatabase(lambda: _own_database(home), "anon" if public else "service_role")

    from bazaarghost_dagster.stores.search.hosted import HostedDatabase

    secret = settings.secret_key() if settings.service_role_key else None
    if public and settings.publishable_key:
        key, setting, timeout = settings.public_key(), "SUPABASE_PUBLISHABLE_KEY", 10
    else:
        key, setting, timeout = settings.secret_key(), "SUPABASE_SERVICE_ROLE_KEY", 60
    return HostedDatabase(settings.url, key, key_setting=setting, timeout=timeout, secret_key=secret)


def _own_database(home: Home) -> str:
    """One that has been lost must not answer that nobody was found."""
    with open_control(home) if lake_has_rows(home) else nullcontext():
        return database_url(home)
