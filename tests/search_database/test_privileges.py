import httpx
import pytest

from bazaarghost_dagster.apps.site.api import INBOX_FUNCTIONS, READ_FUNCTIONS
from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.postgres.connection import connect
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.supabase import (
    NEW_DEFAULT_GRANTS,
    OLD_DEFAULT_GRANTS,
    PUBLISHABLE_KEY,
    migrated,
    publish,
    search_home,
    vod,
)

PUBLISHER_CALLS = {
    "publish_vods": {"batch": {"remove": ["1"]}},
    "published_vods": {},
    "publish_site": {"batch": {}},
    "publish_crops": {"batch": {}},
    "trim_crops": {"keep_bytes": 0},
    "search_database_size": {},
    "read_reports": {},
    "acknowledge_reports": {"ids": "1"},
}


@pytest.fixture(scope="module", params=[OLD_DEFAULT_GRANTS, NEW_DEFAULT_GRANTS], ids=["old grants", "new grants"])
def url(request, new_database, tmp_path_factory):
    url = migrated(new_database(), request.param)
    with open_control(Home(tmp_path_factory.mktemp("home"), {"BAZAARGHOST_DATABASE_URL": url})):
        return url


def names(url, query, *parameters):
    with connect(url) as connection:
        return {row["name"] for row in connection.execute(query, parameters)}


@pytest.mark.parametrize("role", ["anon", "authenticated", "service_role"])
def test_a_role_can_call_its_functions_and_touch_nothing_else(url, role):
    ours = "nspname !~ '^(pg_|information_schema|extensions)'"
    assert names(url, f"select nspname as name from pg_namespace where {ours}") >= {"search", "control"}
    assert names(
        url, f"select nspname as name from pg_namespace where {ours} and has_schema_privilege(%s, oid, 'usage')", role
    ) == {"public"}
    assert not names(
        url,
        f"select relname as name from pg_class as c join pg_namespace as n on n.oid = relnamespace where {ours}"
        " and relkind in ('r', 'v', 'm', 'S')"
        " and has_table_privilege(%s, c.oid, 'select, insert, update, delete, truncate')",
        role,
    )
    assert names(
        url,
        "select proname as name from pg_proc where pronamespace in ('public'::regnamespace, 'search'::regnamespace)"
        " and has_function_privilege(%s, oid, 'execute')",
        role,
    ) == READ_FUNCTIONS | INBOX_FUNCTIONS | (PUBLISHER_CALLS.keys() if role == "service_role" else set())


def test_every_function_that_runs_as_its_owner_pins_its_search_path(url):
    assert not names(
        url,
        "select proname as name from pg_proc where pronamespace = 'public'::regnamespace and prosecdef"
        " and not coalesce('search_path=\"\"' = any(proconfig), false)",
    )


@pytest.mark.parametrize("route", ["direct", "supabase"])
def test_a_visitor_can_search_and_report_but_not_publish_or_read_the_inbox(url, route, tmp_path):
    with (
        search_home(route, url, tmp_path) as home,
        open_search_database(home) as publisher,
        open_search_database(home, public=True) as visitor,
    ):
        publish(publisher, vod("1", "Marrow"))
        visitor.rpc("report_stale_video", {"vod_id": "1"})
        for function, arguments in PUBLISHER_CALLS.items():
            with pytest.raises(PermanentError, match="refused"):
                visitor.rpc(function, arguments)
        assert len(visitor.rpc("search_matchups", {"query": "Marrow"})) == len(publisher.rpc("read_reports")) == 1

        if route == "supabase":
            with httpx.Client(base_url=home.values["SUPABASE_URL"], headers={"apikey": PUBLISHABLE_KEY}) as api:
                for schema, table in [("public", "reports"), ("search", "reports"), ("control", "streamers")]:
                    assert api.get(f"/rest/v1/{table}", headers={"Accept-Profile": schema}).is_client_error
