import os
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import listen
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from bazaarghost_dagster.stores.postgres.connection import connect


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    # Nobody else may enter the folder above, as with /root.
    private = tmp_path_factory.mktemp("private")
    private.chmod(0o700)
    cluster = Cluster(Home(private / "a home's folder", dict(os.environ)))
    yield cluster
    cluster.stop()


def test_callers_that_race_get_one_cluster_of_their_own(cluster, cluster_url):
    with ThreadPoolExecutor(3) as pool:
        (url,) = set(pool.map(lambda _: cluster.url(), range(3)))
    assert urlsplit(url).port != urlsplit(cluster_url).port


def test_data_survives_a_restart_on_another_port(cluster):
    first = cluster.url()
    with connect(first) as connection:
        connection.execute("create table kept as select 42 as answer")
    assert cluster.stop()
    assert not cluster.stop()
    with listen(urlsplit(first).port), connect(cluster.url()) as connection:
        assert connection.execute("table kept").fetchall() == [{"answer": 42}]


def test_it_asks_for_its_password(cluster):
    url = cluster.url()
    with pytest.raises(TransientError, match="password"):
        connect(url.replace(urlsplit(url).password, "guess"))
