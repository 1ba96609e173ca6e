"""The one seam to the search database: Supabase where it is configured, else the pipeline's Postgres."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Protocol

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.postgres.connection import database_url
from bazaarghost_dagster.stores.search.direct import DirectDatabase
from bazaarghost_dagster.stores.search.settings import SupabaseSettings


class SearchDatabase(Protocol):
    def rpc(self, name: str, arguments: Mapping[str, Any] | None = None) -> Any:
        """Call a SQL function with JSON arguments, in a transaction of its own, and return its answer as JSON.

        An outage raises `TransientError`; a refusal, a bad key or missing migrations raise `PermanentError`.
        """

    def close(self) -> None: ...


@contextmanager
def open_search_database(home: Home, *, public: bool = False) -> Iterator[SearchDatabase]:
    """Act as the publisher, or with `public` as a visitor (on Supabase, if there is a publishable key).

    Nothing connects until the first call.
    """
    with closing(_choose(home, public)) as database:
        yield database


def _choose(home: Home, public: bool) -> SearchDatabase:
    settings = home.settings(SupabaseSettings)
    if settings.url is None:
        return DirectDatabase(lambda: database_url(home), "anon" if public else "service_role")

    from bazaarghost_dagster.stores.search.hosted import HostedDatabase

    if public and settings.publishable_key:
        return HostedDatabase(settings.url, settings.public_key(), key_setting="SUPABASE_PUBLISHABLE_KEY", timeout=10)
    return HostedDatabase(settings.url, settings.secret_key(), key_setting="SUPABASE_SERVICE_ROLE_KEY", timeout=60)
