"""Every test here runs twice: on Postgres directly, and through supabase-py and `@supabase/lite`."""

import pytest

from bazaarghost_dagster.stores import open_stores
from tests.support.indexing import Index
from tests.support.supabase import migrated, supabase_lite
from tests.support.variants import mostly_thorough


@pytest.fixture(scope="session")
def project(new_database, tmp_path_factory):
    with supabase_lite(migrated(new_database()), tmp_path_factory.mktemp("project")) as settings:
        yield settings


@pytest.fixture(params=mostly_thorough(["direct", "supabase"], "direct"))
def index(request, new_home, twitch, no_pauses):
    home = new_home()
    if request.param == "supabase":
        home.values.update(request.getfixturevalue("project"))
    with open_stores(home) as stores:
        index = Index(stores, twitch)
        index.erase_search()
        yield index
