import os

import httpx
import pytest

from bazaarghost_dagster.base.errors import AlreadyInUse
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import listen
from bazaarghost_dagster.cli.serve import console, serve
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


@pytest.mark.parametrize(("server", "prefix"), [(serve, "BAZAARGHOST"), (console, "BAZAARGHOST_CONSOLE")])
def test_the_address_comes_from_the_settings_unless_an_option_gives_it(tmp_path, server, prefix):
    with listen(0, "127.0.0.2") as configured, listen(0) as given:
        port, other = configured.getsockname()[1], given.getsockname()[1]
        home = Home(tmp_path, {f"{prefix}_HOST": "127.0.0.2", f"{prefix}_PORT": str(port)})
        for arguments, taken in (([], port), (["--host", "127.0.0.1", "--port", str(other)], other)):
            with pytest.raises(AlreadyInUse, match=f"Port {taken}"):
                server.main(arguments, obj=home, standalone_mode=False)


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
