import os

import httpx

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import listen
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.pipeline import command
from tests.support.site import serving
from tests.support.supabase import publish, vod


def test_a_taken_port_is_one_line_and_starts_nothing(tmp_path):
    home = Home(tmp_path / "home")
    with listen(0) as taken:
        [line] = command(home, "serve", "--port", taken.getsockname()[1], status=7).stderr.splitlines()
    assert "is taken" in line
    assert not Cluster(home).is_running()


def test_it_outlives_postgres_moving_to_another_port(tmp_path):
    home = Home(tmp_path / "home", dict(os.environ))
    cluster = Cluster(home)
    try:
        with serving(home) as url, httpx.Client(base_url=url, timeout=60) as client:
            with open_search_database(home) as database:
                publish(database, vod("1", "Marrow"))
            assert client.get("/healthz").json() == {"status": "ok"}
            assert client.post("/eventsub").is_client_error
            port = httpx.URL(cluster.url()).port
            cluster.stop()
            with listen(port):
                assert client.post("/rest/v1/rpc/search_matchups", json={"query": "Marrow"}).json()[0]["id"] == "1-0"
    finally:
        cluster.stop()
