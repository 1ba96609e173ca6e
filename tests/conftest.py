import os
import signal
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from bazaarghost_dagster.stores.postgres.connection import connect

# Set before NumPy loads, as the worker does. Idle threads of these libraries spin, on cores that other tests need.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

pytest_plugins = [
    f"tests.support.{name}" for name in ("twitch", "pipeline", "indexing", "messaging", "templates", "warm.fixtures")
]

_THROWAWAY_POSTGRES = {
    "fsync": "off",
    "synchronous_commit": "off",
    "full_page_writes": "off",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "autovacuum": "off",  # It would visit the database of every finished test, once a minute.
    "max_connections": "300",  # Dagster's pools stay open after their tests.
}
# These migrate the home's database before the test begins, so it may as well be a copy of a migrated one.
_MIGRATING_FIXTURES = {"stores", "bare_stores", "control"}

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
    with connect(cluster.url()) as connection:
        for name, value in _THROWAWAY_POSTGRES.items():
            connection.execute(f"alter system set {name} = '{value}'")
    cluster.stop()
    yield cluster.url()
    cluster.stop()


@pytest.fixture(scope="session")
def new_database(cluster_url):
    """Call it for the URL of an empty database, or of a copy of the one at another URL."""

    def create(copy_of="/template1"):
        name, original = f"test_{uuid.uuid4().hex}", copy_of.rpartition("/")[2]
        with connect(cluster_url) as connection:
            # Postgres copies no database that has a connection.
            connection.execute("select pg_terminate_backend(pid) from pg_stat_activity where datname = %s", [original])
            quickly = "strategy file_copy" if connection.info.server_version >= 15_00_00 else ""
            connection.execute(f"create database {name} template {original} {quickly}")
        return f"{cluster_url.rpartition('/')[0]}/{name}"

    return create


@pytest.fixture
def home(request, tmp_path, new_database):
    """A fresh home on an empty database. `home.values` is a dict, to which a test may add settings."""
    if "stores" in request.fixturenames and "bare_stores" not in request.fixturenames:  # Those test the lake itself.
        request.getfixturevalue("copied_lakes")
    stays_empty = _MIGRATING_FIXTURES.isdisjoint(request.fixturenames)
    create = new_database if stays_empty else request.getfixturevalue("migrated_database")
    return Home(tmp_path / "home", {"BAZAARGHOST_DATABASE_URL": create()})


def pytest_collection_modifyitems(items):
    # The long files start first, so that no core idles at the end. The system tests mostly wait.
    items.sort(key=lambda item: {"system": 0, "web": 1}.get(item.path.parent.name, 2))
