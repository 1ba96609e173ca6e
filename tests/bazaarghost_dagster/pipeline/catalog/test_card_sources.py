# ruff: noqa: F811
import json
import shutil
from contextlib import closing

import pytest
from PIL import Image

from bazaarghost_dagster.base.errors import AlreadyInUse, BadInput, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import worker_settings
from bazaarghost_dagster.pipeline.catalog import card_copies, card_sources
from bazaarghost_dagster.pipeline.catalog.card_sources import address_of, update
from bazaarghost_dagster.platforms import howbazaar
from bazaarghost_dagster.stores import cards, open_stores
from sfot.cards.index import index_digest, read_index
from tests.support.cards import draw_art, item, write_catalogue
from tests.support.catalogue import HowBazaarDouble
from tests.support.ops import control  # noqa: F401

OAR, ANCHOR, COG = item("Oar", "Small", "Sailor"), item("Anchor", "Medium", "Sailor"), item("Cog")


@pytest.fixture
def plain_home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(howbazaar, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(howbazaar, "RETRY_SECONDS", 0)
    with closing(HowBazaarDouble([OAR, ANCHOR])) as double:
        yield double


def indexed(home):
    """The names that a worker of this home would know."""
    path = worker_settings(home).get("SFOT_CARDS")
    decks = read_index(home.path / path).values() if path else []
    return sorted(card.name for deck in decks for card in deck.cards)


def test_nothing_is_fetched_or_stored_until_a_source_is_given(plain_home):
    assert update(plain_home).sources == []
    assert (indexed(plain_home), (plain_home.path / "cards").exists()) == ([], False)


def test_sources_add_up_and_the_later_wins(plain_home, site, tmp_path):
    mine = write_catalogue(tmp_path / "mine", [COG, OAR | {"name": "Paddle"}])
    update(plain_home, [f"{site.address}/api/items", str(mine / "items.json")])
    assert indexed(plain_home) == ["Anchor", "Cog", "Paddle"]
    assert [(each.address, each.cards) for each in cards.sources(plain_home)] == [(site.address, 2), (str(mine), 2)]
    with Image.open(cards.thumbnail(plain_home, "anchor")) as thumbnail:
        assert (thumbnail.format, thumbnail.size) == ("WEBP", (96, 96))
    assert cards.thumbnail(plain_home, "../thumbnails/anchor") is None


def test_a_refresh_fetches_only_what_changed(plain_home, site):
    update(plain_home, [site.address])
    assert site.take_log() == [("items", 200), ("oar.avif", 200), ("anchor.avif", 200)]
    assert not update(plain_home).has_changed
    assert site.take_log() == [("items", 304)]
    site.list_cards([ANCHOR, OAR])
    assert not update(plain_home).has_changed
    site.list_cards([ANCHOR | {"size": "Large"}, OAR, COG])
    assert update(plain_home).has_changed
    assert site.take_log() == [("items", 200), ("items", 200), ("anchor.avif", 200), ("cog.avif", 200)]


def test_a_card_that_leaves_its_source_keeps_its_name_and_thumbnail(plain_home, site):
    update(plain_home, [site.address])
    site.list_cards([ANCHOR])
    update(plain_home)
    assert (indexed(plain_home), cards.read(plain_home)["oar"].name) == (["Anchor"], "Oar")
    assert cards.thumbnail(plain_home, "oar")


def test_bad_cards_are_reported_and_their_pictures_tried_again(plain_home, site):
    site.list_cards([OAR, ANCHOR, COG, item("Sly") | {"id": "../sly"}])
    good = dict(site.pictures)
    site.pictures = {"oar": good["oar"], "cog": b"<html>"}
    [source] = update(plain_home, [site.address]).sources
    assert indexed(plain_home) == ["Oar"]
    assert source.skipped[:2] == (
        f"Anchor: {site.address}/images/items/anchor.avif answered HTTP 404.",
        "Cog: cog.avif is not an image.",
    )
    assert source.skipped[2].startswith("Entry 4: id:")
    site.pictures, _ = good, site.take_log()
    update(plain_home)
    assert site.take_log() == [("items", 304), ("anchor.avif", 200), ("cog.avif", 200)]
    assert indexed(plain_home) == ["Anchor", "Cog", "Oar"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"status": 503}, "HTTP 503"),
        ({"status": 200}, "/api/items is not JSON"),
        ({"status": 200, "body": '{"version": "9", "data": []}'}, "no usable card"),
        ({"status": None, "truncate": True}, "no whole answer"),
        ({"status": 301, "headers": {"Location": "/moved"}}, "points to /moved"),
        ({"status": 429, "path": "cog"}, "HTTP 429"),
    ],
    ids=["down", "error page", "empty", "cut short", "moved", "turned away"],
)
def test_a_failed_update_keeps_the_last_good_catalogue(plain_home, site, fault, cause):
    update(plain_home, [site.address])
    site.list_cards([OAR, COG])
    site.faults.add(**fault)
    failed = update(plain_home)
    assert (failed.has_changed, list(failed.failures)) == (False, [site.address])
    assert cause in cards.sources(plain_home)[0].problem
    site.faults.clear()
    update(plain_home)
    assert (indexed(plain_home), cards.sources(plain_home)[0].problem) == (["Cog", "Oar"], None)


def test_a_site_that_asks_for_a_rest_gets_it_and_is_not_asked_twice_for_a_picture(plain_home, site):
    site.list_cards([OAR, ANCHOR, COG])
    site.faults.add(path="anchor", status=429, headers={"Retry-After": "3600"}, count=1)
    assert isinstance(update(plain_home, [site.address]).failures[site.address], TransientError)
    assert (cards.sources(plain_home), site.take_log()[-1]) == ([], ("anchor.avif", 429))
    update(plain_home, [site.address])
    assert site.take_log() == [("items", 200), ("anchor.avif", 200), ("cog.avif", 200)]


def test_one_failing_picture_is_skipped_but_an_outage_ends_the_update(plain_home, site):
    site.faults.add(path="oar", status=500)
    assert update(plain_home, [site.address]).cards == 1
    site.listing = {"version": "many", "data": [item(f"Card{number}") for number in range(50)]}
    site.faults.add(path="images", status=500)
    site.take_log()
    assert (bool(update(plain_home).failures), len(site.take_log()), indexed(plain_home)) == (True, 10, ["Anchor"])


def test_a_folder_is_copied_so_it_may_change_break_or_go(plain_home, tmp_path):
    mine = write_catalogue(tmp_path / "mine", [OAR, COG])
    update(plain_home, [str(mine)])
    (mine / "images/items/oar.png").unlink()
    draw_art("Other").save(mine / "images/items/oar.jpg")
    assert update(plain_home).has_changed
    (mine / "images/items/cog.png").write_bytes(b"")
    broken = update(plain_home)
    assert broken.sources[0].skipped == ("Cog: cog.png is not an image. Its earlier picture is kept.",)
    shutil.rmtree(mine)
    cards.index_file(plain_home).write_bytes(b"damaged")
    assert list(update(plain_home).failures) == [str(mine)]
    assert indexed(plain_home) == ["Cog", "Oar"]


def test_limits_refuse_a_source_without_harm_to_the_others(plain_home, site, tmp_path, monkeypatch):
    update(plain_home, [site.address])
    monkeypatch.setattr(card_sources, "MAX_CARDS", 2)
    [error] = update(plain_home, [str(write_catalogue(tmp_path / "mine", [COG]))]).failures.values()
    assert "limit of 2 cards" in str(error)
    monkeypatch.setattr(card_copies, "MAX_PICTURE_BYTES", 100)
    site.list_cards([OAR, COG])
    assert "larger than the limit" in update(plain_home).sources[0].skipped[0]
    assert (indexed(plain_home), len(cards.sources(plain_home))) == (["Oar"], 1)


def test_an_update_that_dies_at_any_write_leaves_a_whole_catalogue(plain_home, tmp_path, monkeypatch):
    mine = write_catalogue(tmp_path / "mine", [OAR, COG])
    (mine / "items.json").write_text(json.dumps({"data": [OAR]}))
    update(plain_home, [str(mine)])
    (mine / "items.json").write_text(json.dumps({"data": [OAR, COG]}))
    rename, seen = type(tmp_path).replace, []

    def look_around(path, target):
        # Files change only by a rename, so these are all the states that a kill can leave or a reader can meet.
        rename(path, target)
        seen.append(names := indexed(plain_home))
        assert all(name.lower() in cards.read(plain_home) for name in names)
        assert all(cards.thumbnail(plain_home, name.lower()) for name in names)

    monkeypatch.setattr(type(tmp_path), "replace", look_around)
    (leftover := plain_home.path / "cards/thumbnails/.abc.partial").touch()
    update(plain_home)
    assert seen == [["Oar"]] * 5 + [["Cog", "Oar"]]
    assert not leftover.exists()


def test_two_updates_do_not_mix(plain_home):
    with plain_home.lock(cards.UPDATE_LOCK), pytest.raises(AlreadyInUse):
        update(plain_home)


def test_removing_a_source_takes_its_art_and_keeps_its_names(home, control, site, tmp_path):
    mine = write_catalogue(tmp_path / "mine", [COG, OAR])
    update(home, [str(mine)])
    before = index_digest(cards.index_file(home))
    update(home, [site.address])
    with open_stores(home) as stores:
        assert card_sources.remove(stores, site.address).endswith("New scans use 2 cards.")
        assert (index_digest(cards.index_file(home)), cards.thumbnail(home, "anchor")) == (before, None)
        assert cards.thumbnail(home, "oar")
        with pytest.raises(BadInput, match="is not a source"):
            card_sources.remove(stores, site.address)
        card_sources.remove(stores, str(mine))
    assert (indexed(home), sorted(cards.read(home))) == ([], ["anchor", "cog", "oar"])
    assert {path.suffix for path in (home.path / "cards").rglob("*.*")} == {".json"}
    assert (mine / "images/items/cog.png").is_file()


@pytest.mark.parametrize("given", ["howbazaar", "https://howbazaar.gg", "https://www.howbazaar.gg/api/items"])
def test_how_bazaar_has_one_address_and_its_pictures_another(given):
    assert howbazaar.picture_url(address_of(given), "a") == "https://howbazaar-images.b-cdn.net/images/items/a.avif"


@pytest.mark.parametrize(
    "given", ["", "ftp://127.0.0.1", "http://me:secret@127.0.0.1", "http://", "a\nb", "http://127.0.0.1:port"]
)
def test_what_is_no_source_is_refused(given):
    with pytest.raises(BadInput):
        address_of(given)


def test_one_card_in_two_sources_keeps_its_first_id_and_its_thumbnail(home, control, tmp_path):
    mine = write_catalogue(tmp_path / "mine", [item("Axe")])
    theirs = write_catalogue(tmp_path / "theirs", [item("axe") | {"id": "8f1c"}])
    update(home, [str(mine), str(theirs)])
    with open_stores(home) as stores:
        assert card_sources.remove(stores, str(mine)).endswith("New scans use 1 card.")
    assert list(cards.read(home)) == ["axe"]
    assert cards.thumbnail(home, "axe")


def test_a_catalogue_typed_by_hand(plain_home, tmp_path):
    folder = write_catalogue(tmp_path / "mine", [item("Oar", hero="common"), item("Cog"), item("Net"), item("Net")])
    (folder / "images/items/oar.png").rename(folder / "images/items/oar.PNG")
    (folder / "items.json").write_text((folder / "items.json").read_text().replace('"Cog"', '"C\\u0000og"'))
    [source] = update(plain_home, [str(folder)]).sources
    assert [(card.name, card.heroes) for card in cards.read(plain_home).values()] == [("Net", ()), ("Oar", ())]
    assert ["control character" in source.skipped[0], "same id" in source.skipped[1]] == [True, True]
