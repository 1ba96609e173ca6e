from contextlib import suppress

import httpx
from starlette.requests import Request

from bazaarghost_dagster.apps.site.allowance import Allowance, TooOften
from bazaarghost_dagster.apps.site.app import create_app
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.ops import served

DEFAULT = SiteSettings().searches_per_second


def answered(allowance, address, asked):
    count = 0
    for _ in range(asked):
        with suppress(TooOften):
            allowance.spend(Request({"type": "http", "client": (address, 0)}))
            count += 1
    return count


def test_a_flood_is_cut_off_by_address_or_by_ipv6_network_and_waiting_helps():
    now = 0
    allowance = Allowance(DEFAULT, lambda: now)
    for flooder, same, other in [
        ("2001:db8::1", "2001:db8::ffff:2", "2001:db8:0:1::1"),
        ("203.0.113.7", "::ffff:203.0.113.7", "::ffff:203.0.113.8"),
    ]:
        assert 199 <= answered(allowance, flooder, 1000) <= 201
        assert (answered(allowance, same, 1), answered(allowance, other, 1)) == (0, 1)
    now += 1
    assert 9 <= answered(allowance, "203.0.113.7", 100) <= 11


def test_typing_without_a_pause_and_loading_a_page_every_few_seconds_never_meets_it():
    now = 0
    allowance = Allowance(DEFAULT, lambda: now)
    for keystroke in range(2000):
        now += 0.14
        calls = 1 + 14 * (keystroke % 50 == 0)
        assert answered(allowance, "203.0.113.7", calls) == calls


def test_past_the_limit_searches_are_refused_but_pages_load_and_notifications_stop(index):
    home = Home(index.home.path, {**index.home.values, "BAZAARGHOST_SEARCHES_PER_SECOND": "0.0001"})
    with (
        open_search_database(home) as database,
        served(create_app(home, database)) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        search = "/rest/v1/rpc/search_matchups?query=a"
        assert client.get(search).status_code == 200
        for path in (search, "/feed.atom?name=a", "/matchups.csv?player=a", "/preview.png?player=a"):
            refusal = client.get(path)
            assert (refusal.status_code, int(refusal.headers["retry-after"]) > 0) == (429, True)
        stop = {"address": "https://fcm.googleapis.com/a", "p256dh": "B" * 87, "auth": "a" * 22}
        assert client.post("/rest/v1/rpc/set_push_follows", json=stop).is_success
        assert [client.get(path).status_code for path in ("/?q=a", "/healthz")] == [200, 200]
        assert client.get(search, headers={"X-Forwarded-For": "203.0.113.7"}).status_code == 200
