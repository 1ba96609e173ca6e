"""Fixtures for the SQL in `supabase/migrations`. A test that uses one runs by both routes."""

import pytest

from bazaarghost_dagster.stores.postgres.connection import connect
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.supabase import empty_search_database, migrated, search_home


@pytest.fixture(scope="session")
def search_url(new_database):
    return migrated(new_database())


@pytest.fixture(scope="session", params=["direct", "supabase"])
def both_roles(request, search_url, tmp_path_factory):
    with (
        search_home(request.param, search_url, tmp_path_factory.mktemp("search")) as home,
        open_search_database(home) as publisher,
        open_search_database(home, public=True) as visitor,
    ):
        yield publisher, visitor


@pytest.fixture
def publisher(both_roles, sql):
    empty_search_database(sql)
    return both_roles[0]


@pytest.fixture
def visitor(both_roles, publisher):
    return both_roles[1]


@pytest.fixture(scope="session")
def sql(search_url):
    with connect(search_url) as connection:
        yield connection
