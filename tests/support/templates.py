"""A migrated database and an empty lake, made once by the product's own code and copied for each test."""

import shutil
from functools import cache

import pytest

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.partners import HOME_ID
from bazaarghost_dagster.stores.postgres.connection import connect
from tests.support.supabase import migrated

# Where tests run Dagster's jobs. The others keep proving that they need none of its tables.
_DAGSTER_FOLDERS = {"cli", "defs", "orchestration"}


@pytest.fixture(scope="session")
def template_home(tmp_path_factory, new_database):
    """Call it for a home that is only ever copied."""

    @cache
    def create(with_search, with_dagster):
        url = migrated(new_database()) if with_search else new_database()
        home = Home(tmp_path_factory.mktemp("template"), {"BAZAARGHOST_DATABASE_URL": url})
        with open_stores(home):
            pass
        if with_dagster:
            from bazaarghost_dagster.orchestration.storage import prepare_storage

            prepare_storage(home)
        return home

    return create


@pytest.fixture(scope="session")
def template_lake(template_home):
    with open_stores(template_home(with_search=False, with_dagster=False)) as stores:
        return stores.lake.path


@pytest.fixture
def migrated_database(request, template_home, new_database):
    """Call it for the URL of a database that is migrated and holds nothing."""

    def create(*, with_search=False):
        template = template_home(with_search=with_search, with_dagster=request.path.parent.name in _DAGSTER_FOLDERS)
        url = new_database(copy_of=template.values["BAZAARGHOST_DATABASE_URL"])
        with connect(url) as connection:
            connection.execute("update control.facts set value = to_jsonb(gen_random_uuid()) where key = %s", [HOME_ID])
        return url

    return create


@pytest.fixture
def copied_lakes(template_lake):
    """In this process a new lake is copied rather than built. It still appears only on first use."""
    from bazaarghost_dagster.stores.lake import opening

    upgrade = opening.upgrade

    def copy_and_upgrade(stores, lake, **options):
        if lake.path.is_dir() and not any(lake.path.iterdir()):
            shutil.copytree(template_lake, lake.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("HOME_ID-*"))
        upgrade(stores, lake, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(opening, "upgrade", copy_and_upgrade)
        yield
