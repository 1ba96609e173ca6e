import json
import re
import threading
from contextlib import contextmanager
from html import unescape
from xml.etree import ElementTree

import anyio
import httpx
import pytest

from bazaarghost_dagster.apps.site.feeds import name_feed
from bazaarghost_dagster.apps.site.throttle import Busy, Throttle
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.site import MARKUP, serving
from tests.support.supabase import SECRET_KEY, matchup, publish, supabase_lite, vod

SEARCH = "/rest/v1/rpc/search_matchups"
MISREAD = matchup("Marr0w", 100, confidence=0.7)
ATOM = {"": "http://www.w3.org/2005/Atom"}


@contextmanager
def client_of(home, **settings):
    home = Home(home.path, {**home.values, **settings})
    with serving(home) as url, httpx.Client(base_url=url, timeout=30) as client:
        yield client


@pytest.fixture(scope="module")
def stocked(new_database, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("home"), {"BAZAARGHOST_DATABASE_URL": new_database()})
    with open_search_database(home) as database:
        publish(
            database,
            vod("1", matchup("Marrow", 3723), MISREAD, "Narrow", "Marrowbone", title=f"{MARKUP}\x08"),
            vod("2", matchup("Marr", state="partial"), started_at="2026-04-01T00:00:00Z"),
            vod("hls-3", "Marrow", platform="hls", started_at=None, streamer=None, title=None),
        )
    return home


@pytest.fixture(scope="module")
def client(stocked):
    with client_of(stocked) as client:
        yield client


def preview(response, name):
    return unescape(re.search(f'property="og:{name}" content="([^"]*)"', response.text)[1])


def test_a_search_answers_by_post_and_get_for_any_origin(client):
    posted = client.post(SEARCH, json={"query": "marrow"}, headers={"Origin": "https://fans.example"})
    assert posted.json()[0]["url"] == "https://www.twitch.tv/videos/1?t=1h2m3s"
    assert posted.headers["access-control-allow-origin"] == "*"
    assert client.get(SEARCH, params={"query": "marrow", "page_size": 2}).json() == posted.json()[:2]


@pytest.mark.parametrize(
    ("function", "body", "status"),
    [
        ("publish_vods", '{"batch": "{}"}', 404),
        ("read_reports", "{}", 404),
        ("search_matchups", "{}", 400),
        ("search_matchups", '{"query": "a", "colour": "red"}', 404),
        ("search_matchups", "{", 400),
        ("search_matchups", b"\xff\xfe\xfd", 400),
        ("search_matchups", "[]", 400),
        ("search_matchups", "[" * 5000, 400),
        ("search_matchups", '{"query": ["a"]}', 400),
        ("search_matchups", '{"query": NaN}', 400),
        ("search_matchups", '{"query": "\\u0000"}', 400),
        ("search_matchups", '{"query": "\\ud800"}', 400),
        ("search_matchups", '{"query": "a", "page_size": "many"}', 400),
        ("search_matchups", '{"query": "a", "since": "last week"}', 400),
        ("search_matchups", json.dumps({"query": "a" * 65}), 400),
        ("search_matchups", json.dumps({"query": "a" * 9000}), 413),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_call_gets_a_postgrest_error(client, function, body, status):
    response = client.post(f"/rest/v1/rpc/{function}", content=body)
    assert (response.status_code, response.json().keys()) == (status, {"code", "message", "details", "hint"})


def test_reports_need_post_and_meet_the_cap(client):
    path = "/rest/v1/rpc/report_wrong_name"
    assert client.get(path, params={"id": "2-0", "suggested_name": "Aa"}).status_code == 405
    statuses = [client.post(path, json={"id": "2-0", "suggested_name": f"A{n}"}).status_code for n in range(6)]
    assert statuses == [200] * 5 + [429]


def test_the_page_has_a_strict_policy_and_its_files_are_served(client):
    page = client.get("/")
    policy = page.headers["content-security-policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy
    for path in re.findall(r'(?:src|href)="((?:js|css|art)/[^"]+)"', page.text):
        assert client.get(f"/{path}").headers["x-content-type-options"] == "nosniff"
        assert client.head(f"/{path}").is_success


@pytest.mark.parametrize(
    ("query", "title", "description"),
    [
        ("matchup=1-3723", "Marrow vs Lantern", f"A gold ghost's fight at 1:02:03 of “{MARKUP}"),
        ("matchup=hls-3-0", "Marrow", "Result unknown. A gold ghost's fight at 0:00:00 of the video."),
        ("player=Marrow", "Marrow's ghost", "2 fights"),
        ("streamer=lantern", "Ghosts met by Lantern", "5 ghost fights in 2 videos"),
        ("vod=1", MARKUP, "4 ghost fights with Lantern"),
        ("q=marrow.", "Marrow's ghost", "2 fights"),
        ("player=marrow,Your+words,NARROW.", "Marrow and Narrow's ghost", "3 fights"),
        ("q=Marr", "Bazaar Ghost", "Type your name"),
        ("card=Nothing", "Bazaar Ghost", "Type your name"),
        ("player=Nobody", "Bazaar Ghost", "Type your name"),
        ("vod=%00", "Bazaar Ghost", "Type your name"),
    ],
)
def test_a_link_s_preview_describes_its_page(client, query, title, description):
    page = client.get(f"/?{query}")
    assert preview(page, "title").startswith(title)
    assert description in preview(page, "description")
    assert MARKUP not in page.text
    assert client.get(preview(page, "image")).headers["content-type"] == "image/png"


def test_a_shared_link_forwards_to_the_static_site(stocked):
    with client_of(stocked, BAZAARGHOST_SITE_URL="https://pages.example/ghost/") as client:
        page = client.get("/share?matchup=1-3723")
    assert preview(page, "title") == "Marrow vs Lantern"
    assert 'content="0; url=https://pages.example/ghost/?matchup=1-3723"' in page.text


def test_a_feed_lists_a_name_and_its_misreadings_newest_first(client):
    response = client.get("/feed.atom", params={"name": "marrow"})
    entries = ElementTree.fromstring(response.content).findall("entry", ATOM)
    assert response.headers["content-type"] == "application/atom+xml"
    titles = [entry.findtext("title", namespaces=ATOM) for entry in entries]
    assert titles == ["Marr… vs Lantern", "Marrow vs Lantern", "Marr0w vs Lantern", "Marrow"]
    assert entries[1].find("link", ATOM).get("href") == f"{client.base_url}/?matchup=1-3723"
    assert MARKUP in entries[1].findtext("summary", namespaces=ATOM)


def test_a_regular_s_feed_leads_with_a_new_misreading(home):
    with open_search_database(home) as database:
        publish(database, vod("1", *["Marrow"] * 120), vod("2", MISREAD, started_at="2026-04-01T00:00:00Z"))
        feed = ElementTree.fromstring(name_feed(database, "Marrow", site="/", own_url="/feed.atom"))
    titles = [title.text for title in feed.findall("entry/title", ATOM)]
    assert titles == ["Marr0w vs Lantern"] + ["Marrow vs Lantern"] * 49


def test_a_name_not_yet_seen_has_an_empty_feed_and_no_name_has_none(client):
    feed = ElementTree.fromstring(client.get("/feed.atom", params={"name": MARKUP}).content)
    assert (feed.findtext("title", namespaces=ATOM), feed.findall("entry", ATOM)) == (f"{MARKUP} on Bazaar Ghost", [])
    assert [client.get("/feed.atom", params={"name": name}).status_code for name in ("", "a" * 65)] == [400, 400]


def test_without_its_database_the_page_loads_and_the_rest_says_try_later(stocked):
    with client_of(stocked, BAZAARGHOST_DATABASE_URL=f"postgresql://u:p@127.0.0.1:{free_port()}/d") as client:
        assert client.get("/?player=Marrow").status_code == 200
        for response in (
            client.get("/healthz"),
            client.post(SEARCH, json={"query": "a"}),
            client.get("/feed.atom?name=a"),
        ):
            assert response.status_code == 503
            assert "127.0.0.1" not in response.text


def test_with_supabase_the_same_addresses_answer_and_the_secret_key_stays_here(stocked, tmp_path):
    with supabase_lite(stocked.values["BAZAARGHOST_DATABASE_URL"], tmp_path) as settings:
        for public_key, api in [(settings["SUPABASE_PUBLISHABLE_KEY"], settings["SUPABASE_URL"]), ("", ".")]:
            with client_of(Home(tmp_path, settings), SUPABASE_PUBLISHABLE_KEY=public_key) as client:
                page = client.get("/?player=Marrow").text
                assert f'data-api="{api}/" data-key="{public_key}"' in page
                assert SECRET_KEY not in page
                assert client.post(SEARCH, json={"query": "Marrow"}).json()[0]["id"] == "1-3723"
                assert client.post(SEARCH, json={"query": "a" * 65}).status_code == 400
                assert client.post("/rest/v1/rpc/read_reports").status_code == 404
                assert "Marrow vs Lantern" in client.get("/feed.atom?name=Marrow").text


def test_the_throttle_refuses_at_once_when_its_queue_is_full():
    release = threading.Event()

    async def crowd():
        throttle = Throttle(None, running=1, waiting=1)
        async with anyio.create_task_group() as tasks:
            for _ in range(2):
                tasks.start_soon(throttle.run, lambda _: release.wait(10))
            await anyio.wait_all_tasks_blocked()
            with pytest.raises(Busy):
                await throttle.run(lambda _: "refused")
            release.set()
        return await throttle.run(lambda _: "answered")

    assert anyio.run(crowd) == "answered"


def test_the_inbox_tells_visitors_apart_only_on_a_trusted_proxys_word(stocked, client):
    def report(client, name, address):
        body, headers = {"id": "2-0", "suggested_name": name}, {"X-Forwarded-For": address}
        return client.post("/rest/v1/rpc/report_wrong_name", json=body, headers=headers).status_code

    assert [report(client, f"Spam{n}", f"10.0.0.{n}, 203.0.113.7") for n in range(6)] == [200] * 5 + [429]
    assert report(client, "Marrow", "203.0.113.8") == 200
    with client_of(stocked, BAZAARGHOST_TRUSTED_PROXIES="192.0.2.1") as direct:
        assert [report(direct, f"More{n}", f"10.0.0.{n}") for n in range(6)][-1] == 429
