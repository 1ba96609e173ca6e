import os
import signal
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from bazaarghost_dagster.stores.postgres.connection import connect

pytest_plugins = ["tests.support.twitch", "tests.support.pipeline", "tests.support.indexing", "tests.support.messaging"]

# In a background job SIGINT is ignored. Dagster copies that to SIGTERM, and every later child would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A developer's own credentials and homes must never reach a test.
for key in os.environ.keys() - {"BAZAARGHOST_FOOTAGE", "BAZAARGHOST_POSTGRES_BIN"}:
    if key.startswith(("BAZAARGHOST_", "SUPABASE_", "TWITCH_", "YOUTUBE_", "SFOT_", "DAGSTER_", "DISCORD_", "PUSH_")):
        del os.environ[key]


@pytest.fixture(scope="session")
def footage():
    folder = os.environ.get("BAZAARGHOST_FOOTAGE")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real game images: set BAZAARGHOST_FOOTAGE")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cluster_url(tmp_path_factory):
    cluster = Cluster(Home(tmp_path_factory.mktemp("cluster"), dict(os.environ)))
    url = cluster.url()
    with connect(url) as connection:
        connection.execute("alter system set fsync = off")
        connection.execute("select pg_reload_conf()")
    yield url
    cluster.stop()


@pytest.fixture(scope="session")
def new_database(cluster_url):
    """Call it for the URL of an empty database."""

    def create():
        name = f"test_{uuid.uuid4().hex}"
        with connect(cluster_url) as connection:
            connection.execute(f"create database {name}")
        return f"{cluster_url.rpartition('/')[0]}/{name}"

    return create


@pytest.fixture
def home(tmp_path, new_database):
    """A fresh home on an empty database. `home.values` is a dict, to which a test may add settings."""
    return Home(tmp_path / "home", {"BAZAARGHOST_DATABASE_URL": new_database()})


def pytest_collection_modifyitems(items):
    # The system tests are long and mostly wait, so they start first and the others run beside them.
    items.sort(key=lambda item: item.path.parent.name != "system")
