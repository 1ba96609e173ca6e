"""What feed readers, chat apps and search engines are given."""

import html
import io
import re
from xml.etree import ElementTree

import httpx
import pytesseract
import pytest
from PIL import Image, ImageOps

from bazaarghost_dagster.apps.site.app import create_app
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.ops import served
from tests.support.supabase import fight, publish, streamer, vod


@pytest.fixture
def search(index):
    with open_search_database(index.home) as database:
        publish(
            database, vod("1", "Other", fight("Marrow", 90, 8, 5, "ghost")), vod("2", streamer=streamer("8", "kettle"))
        )
        yield database


@pytest.fixture
def get(index, search):
    with served(create_app(index.home, search)) as url, httpx.Client(base_url=url, trust_env=False) as client:
        yield lambda path: client.get(path).raise_for_status()


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("vod=1&at=1-90.", ["Marrow", "vs Lantern", "The ghost won on day 8"]),
        ("player=Marrow", ["Marrow", "1 won, 0 lost"]),
        ("streamer=lantern", ["Lantern", "2 ghost fights"]),
        ("matchup=1-5", ["This fight is gone"]),
    ],
)
def test_a_shared_link_has_a_picture_that_reads_as_its_page(get, query, words):
    address = html.unescape(re.search(r'og:image" content="(.*?)"', get(f"/share?{query}").text)[1])
    picture = Image.open(io.BytesIO(get(address).content))
    read = pytesseract.image_to_string(ImageOps.invert(picture.convert("L")).point(lambda grey: 255 * (grey > 90)))
    assert (picture.size, [each for each in words if each not in read]) == ((1200, 630), [])


def test_an_old_fight_that_was_just_indexed_leads_the_feed(index, search, get):
    publish(search, vod("3", *["Regular"] * 90))
    index.control.execute("update search.matchups set indexed_at = now() - interval '1 hour'")
    publish(
        search, vod("3", *["Regular"] * 90, title="Renamed"), vod("4", "Regular", started_at="2025-01-01T00:00:00Z")
    )
    entries = ElementTree.fromstring(get("/feed.atom?name=Regular").text).findall("{*}entry")
    dates = [entry.findtext("{*}updated") for entry in entries]
    assert (entries[0].findtext("{*}id"), dates[0] > dates[1]) == ("urn:bazaarghost:matchup:4-0", True)
    assert "1970" not in get("/feed.atom?name=Nobody").text


def test_crawlers_get_streamers_and_videos_but_no_player(search, get):
    listed = [
        each.text.partition("?")[2] for each in ElementTree.fromstring(get("/sitemap.xml").text).findall("*/{*}loc")
    ]
    assert listed == ["", "page=streamers", "page=about", "streamer=70", "streamer=8", "vod=1"]
    assert {"Disallow: /*?player=", "Disallow: /*?q="} <= set(get("/robots.txt").text.splitlines())
    assert get("/?player=Marrow").headers["x-robots-tag"] == "noindex"
    assert search.rpc("site_totals")["streamers"] == len(search.rpc("list_streamers"))
