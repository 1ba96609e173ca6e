"""Checks of the two databases. Neither is started or migrated."""

from collections.abc import Iterator
from contextlib import suppress

import psycopg

from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.base.errors import GhostError, PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.settings import DatabaseSettings
from bazaarghost_dagster.base.wording import counted, size
from bazaarghost_dagster.cli.doctor_checks.findings import Broken, Doubtful, Finding, Skipped, check, needed
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.stores.control.database import MIGRATIONS, check_partner
from bazaarghost_dagster.stores.control.symptoms import latest_source
from bazaarghost_dagster.stores.partners import DatabaseLost
from bazaarghost_dagster.stores.postgres import privileges
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from bazaarghost_dagster.stores.postgres.connection import Connection, connect, database_url
from bazaarghost_dagster.stores.postgres.migrations import pending_migrations
from bazaarghost_dagster.stores.search.database import open_search_database
from bazaarghost_dagster.stores.search.schema import API_ROLES
from bazaarghost_dagster.stores.search.settings import SupabaseSettings

_MIGRATE = "Run `bazaarghost db migrate`."
_NO_SUPABASE = "SUPABASE_URL is not set."
_COPY_KEYS = "Copy SUPABASE_URL and the keys from the project's API settings, and run `bazaarghost db migrate`."


def database_findings(home: Home) -> Iterator[Finding]:
    for examine in (_pipeline_schema, _search_schema, _secret_key, _publishable_key):
        yield examine(home)


def latest_video(home: Home, platform: str) -> str | None:
    """From the catalog, if that can be read."""
    with suppress(Skipped, GhostError, psycopg.Error), connect_if_running(home) as control:
        return latest_source(control, platform)
    return None


def connect_if_running(home: Home) -> Connection:
    if home.settings(DatabaseSettings).database_url is None and not Cluster(home).is_running():
        raise Skipped("The home's own Postgres is not running. It starts, and migrates, when it is needed.")
    return connect(database_url(home))


@check(
    "Pipeline database",
    "Postgres answers, and its migrations are this version's.",
    "Check BAZAARGHOST_DATABASE_URL, and that the server lets this machine in.",
)
def _pipeline_schema(home: Home) -> str:
    if home.settings(DatabaseSettings).database_url is None and Cluster(home).is_lost():
        raise Broken(str(DatabaseLost.of(home)), "Restore a backup.")
    with connect_if_running(home) as control:
        try:
            pending = pending_migrations(control, MIGRATIONS, "control_migrations")
        except PermanentError as error:
            raise Broken(str(error), "Install the newer version.") from None
        if pending and not privileges.may_create_schemas(control):
            raise Broken("Migrations are pending, and this user may not create schemas.", "Make it the owner.")
        if pending:
            raise Doubtful(f"{counted(len(pending), 'migration')} pending, until the next start.", _MIGRATE)
        check_partner(home, control)
        return f"Postgres {control.info.server_version // 10_000}, up to date."


@check(
    "Search database",
    "Every file of supabase/migrations is applied.",
    "Check the connection string. Under Compose, or on any IPv4-only host, Supabase needs its session pooler's.",
)
def _search_schema(home: Home) -> str:
    supabase = home.settings(SupabaseSettings)
    if supabase.url and supabase.db_url is None:
        raise Skipped("Reading Supabase's list of migrations needs SUPABASE_DB_URL.")
    with connect(supabase.db_url.get_secret_value()) if supabase.db_url else connect_if_running(home) as search:
        pending = pending_migrations(search, bundled("supabase/migrations"), "supabase_migrations")
        if not pending:
            return "Up to date."
        if supabase.db_url:
            raise Broken(f"Not applied: {', '.join(path.name for path in pending)}.", _MIGRATE)
        if not privileges.offers_extension(search, "pg_trgm"):
            raise Broken("The server lacks the extension pg_trgm.", "Install Postgres's contrib modules there.")
        if not privileges.has_or_may_create_roles(search, API_ROLES):
            raise Broken(f"This user cannot create the roles {', '.join(API_ROLES)}.", "Give it CREATEROLE.")
        raise Doubtful(f"{counted(len(pending), 'migration')} pending, until the next start.", _MIGRATE)


@check("Supabase secret key", "It may call the publisher's function search_database_size.", _COPY_KEYS)
def _secret_key(home: Home) -> str:
    needed(home.settings(SupabaseSettings).url, _NO_SUPABASE)
    with open_search_database(home) as search:
        used = search.rpc("search_database_size")["database_bytes"]
    return f"Accepted. {size(used)} used of a cap of {size(home.settings(PublishingSettings).search_cap_mb * 1e6)}."


@check("Supabase publishable key", "It may search, and may not call the publisher's functions.", _COPY_KEYS)
def _publishable_key(home: Home) -> str:
    needed((supabase := home.settings(SupabaseSettings)).url, _NO_SUPABASE)
    needed(supabase.publishable_key, "SUPABASE_PUBLISHABLE_KEY is not set, so searches go through our server.")
    with open_search_database(home, public=True) as search:
        search.rpc("search_matchups", {"query": "ghost", "page_size": 1})
        try:
            search.rpc("search_database_size")
        except PermanentError:
            return "It searches, and is refused the publisher's functions."
    raise Broken("It called search_database_size.", "Use the publishable key, and revoke what was granted to anon.")
