"""What feed readers, chat apps and search engines are given."""

import csv
import html
import io
import re
from xml.etree import ElementTree

import httpx
import pytesseract
import pytest
from PIL import Image, ImageOps, ImageStat

from bazaarghost_dagster.apps.site.app import create_app
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.catalogue import put_catalogue
from tests.support.ops import served
from tests.support.supabase import board, fight, publish, streamer, vod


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
    assert listed == ["", "page=streamers", "page=cards", "page=about", "streamer=70", "streamer=8", "vod=1"]
    assert {"Disallow: /*?player=", "Disallow: /*?q="} <= set(get("/robots.txt").text.splitlines())
    assert get("/?player=Marrow").headers["x-robots-tag"] == "noindex"
    assert search.rpc("site_totals")["streamers"] == len(search.rpc("list_streamers"))


def test_a_fights_preview_shows_its_hero_and_its_cards_in_their_slots(index, search, get):
    put_catalogue(index.home)
    cards = board((1, 3, "Galleon"), (4, 1, None), (6, 2, "Not Drawn"))
    publish(search, vod("5", fight("Marrow", 90, 8, 5, "ghost", board=cards, hero="Sailor")))
    page = html.unescape(get("/?matchup=5-90").text)
    assert "A gold Sailor ghost's fight" in page
    assert "Board: Galleon, an unknown card, Not Drawn." in page
    assert "Galleon against streamers" in get("/?card=galleon&streamer=lantern").text

    picture, art = (
        Image.open(io.BytesIO(get(path).content)) for path in ("/preview.png?matchup=5-90", "/cards/galleon.webp")
    )
    drawn = ImageStat.Stat(picture.crop((182, 416, 488, 598))).mean
    assert drawn == pytest.approx(ImageStat.Stat(art.convert("RGB")).mean[:3], abs=8)
    with pytest.raises(httpx.HTTPStatusError, match="404"):
        get("/cards/not-drawn.webp")


def test_a_sheet_has_every_page_and_takes_the_sites_filters(search, get):
    def rows(query):
        return list(csv.DictReader(io.StringIO(get(f"/matchups.csv?{query}").content.decode("utf-8-sig"))))

    publish(search, vod("5", *["Regular"] * 501))
    assert [row["page"].partition("/?")[2] for row in rows("player=regular")] == [
        f"matchup=5-{slot}" for slot in range(50_000, -1, -100)
    ]
    assert [row["name"] for row in rows("streamer=lantern&winner=ghost&day=8&to=2026-03-01")] == ["Marrow"]
    assert len(rows("player=Regular&from=2026-03-02")) == 69
    for query in ("", "player=a&from=yesterday", "player=a&rank=tin", "player=a&day=x"):
        with pytest.raises(httpx.HTTPStatusError, match="400"):
            rows(query)
