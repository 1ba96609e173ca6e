# ruff: noqa: F811

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sfot.cards.index import read_index
from sfot.errors import ExitStatus, SfotError
from tests.support.cards import draw_art, item, write_catalogue
from tests.support.worker import sfot  # noqa: F401

INDEX = Path("cards.index")
ITEMS = [item("Oar"), item("Net", "Medium", "Vanessa")]


@pytest.fixture(autouse=True)
def catalogue(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_catalogue(Path("mine"), ITEMS)


def indexed():
    return {card.name: (card.size, card.heroes) for deck in read_index(INDEX).values() for card in deck.cards}


def list_items(items, encoding="utf-8"):
    Path("mine/items.json").write_text(json.dumps({"data": items}, ensure_ascii=False), encoding)


def test_folders_add_up_and_a_later_one_replaces_a_card_only_with_a_usable_one(sfot):
    write_catalogue(Path("newer"), [item("Oar"), item("Net", "Large", "Mak"), item("Axe")])
    Path("newer/images/items/oar.png").unlink()

    assert sfot("cards", "mine", "newer", "--out", INDEX).lines == [{"type": "cards", "cards": 3, "skipped": 1}]
    assert indexed() == {"Oar": (1, ()), "Net": (3, ("Mak",)), "Axe": (1, ())}


def test_each_bad_entry_is_reported_and_skipped(sfot):
    pictures = Path("mine/images/items")
    (pictures / "text.avif").write_text("Not Found")
    (pictures / "cut.png").write_bytes((pictures / "oar.png").read_bytes()[:900])
    Image.new("RGB", (256, 256), "red").save(pictures / "blank.png")
    draw_art("Tiny").resize((32, 32)).save(pictures / "tiny.png")
    bad = {
        "has no picture": item("Lost"),
        "is not an image": item("Text"),
        "is a damaged image": item("Cut"),
        "is blank": item("Blank"),
        "is smaller than": item("Tiny"),
        "size: ": item("Oar", "Huge"),
        "id: ": item("Oar") | {"id": "../items/oar"},
        "name: ": item("Oar") | {"name": " "},
        "not an object": None,
    }
    list_items([*bad.values(), *ITEMS])

    outcome = sfot("cards", "mine", "--out", INDEX)

    assert (outcome.status, indexed().keys()) == (ExitStatus.OK, {"Oar", "Net"})
    assert [words for words, log in zip(bad, outcome.logs, strict=True) if words not in log["message"]] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_list_from_any_editor_is_read(sfot, encoding):
    list_items([item("Oar") | {"name": "Épée", "tiers": {}}], encoding)
    sfot("cards", "mine", "--out", INDEX)

    assert indexed() == {"Épée": (1, ())}


@pytest.mark.parametrize(
    ("listing", "words"),
    [("<html>", "is not JSON"), ("[]", "no list of cards"), ('{"data": []}', "no usable card")],
)
def test_a_bad_catalogue_leaves_the_last_index(sfot, listing, words):
    sfot("cards", "mine", "--out", INDEX)
    Path("mine/items.json").write_text(listing)

    outcome = sfot("cards", "mine", "--out", INDEX)

    assert (outcome.status, indexed().keys()) == (ExitStatus.USAGE, {"Oar", "Net"})
    assert words in outcome.error["message"]


def test_too_many_cards_are_refused_before_any_picture_is_read(sfot):
    list_items([item(f"Card{number}") for number in range(4999)])
    write_catalogue(Path("more"), ITEMS)

    assert "at most 5,000 cards" in sfot("cards", "mine", "more", "--out", INDEX).error["message"]


def test_a_write_that_fails_leaves_the_last_index_and_nothing_else(sfot, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    sfot("cards", "mine", "--out", INDEX)
    list_items(ITEMS[:1])
    monkeypatch.setattr("os.fsync", full)

    assert "No space left" in sfot("cards", "mine", "--out", INDEX).error["message"]
    assert (indexed().keys(), {*Path().iterdir()}) == ({"Oar", "Net"}, {INDEX, Path("mine")})


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("cards missing --out x", "Cannot read missing/items.json"),
        ("cards mine --out mine", "not a plain file"),
        ("cards mine --out mine/items.json", "into the catalogue"),
        ("cards mine --out mine/images/items/oar.png", "into the catalogue"),
        ("board mine/images/items/oar.png", "SFOT_CARDS"),
        ("board mine/images/items/oar.png --cards missing", "cannot read the card index"),
        ("board mine/images/items/oar.png --cards mine/items.json", "is not a card index"),
    ],
)
def test_bad_input(sfot, command, words):
    outcome = sfot(*command.split())

    assert outcome.status == ExitStatus.USAGE
    assert words in outcome.error["message"]


def test_a_damaged_index_is_refused(sfot):
    sfot("cards", "mine", "--out", INDEX)
    whole = INDEX.read_bytes()
    middle = len(whole) // 2

    for content in (b"", whole[:middle], whole[:middle] + bytes(8) + whole[middle + 8 :], pickle.dumps(ITEMS)):
        INDEX.write_bytes(content)
        with pytest.raises(SfotError, match="is damaged, or is not a card index"):
            read_index(INDEX)


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"weights": [1]}, "is not a card index"),
        ({"sfot_cards": 1, "cards": np.array([{}])}, "is not a card index"),
        ({"sfot_cards": 0}, "another version"),
    ],
    ids=["foreign", "with a pickle", "older"],
)
def test_another_archive_is_refused(arrays, words):
    np.savez("other.npz", **arrays)

    with pytest.raises(SfotError, match=words):
        read_index(Path("other.npz"))
