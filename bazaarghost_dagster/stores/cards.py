"""The catalogue of cards, in the home's folder `cards`. Each file is replaced whole, so a reader needs no lock."""

import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter

from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from sfot.cards.records import Card

FOLDER = "cards"
LOCK = "cards"  # hold it shared to copy the folder
_CARDS = TypeAdapter(list[Card])


def read(home: Home) -> dict[str, Card]:
    """Every card that the catalogue has ever held, since stored boards outlive a card's place in its source."""
    path = home.path / FOLDER / "cards.json"
    return {card.id: card for card in _CARDS.validate_json(path.read_bytes())} if path.is_file() else {}


def remember(home: Home, cards: Iterable[Card]) -> None:
    known = read(home) | {card.id: card for card in cards}
    with atomically(home.folder(FOLDER) / "cards.json") as temporary:
        temporary.write_bytes(_CARDS.dump_json(list(known.values())))


def thumbnail(home: Home, card_id: str) -> Path | None:
    """A WebP of 96 pixels' height and 48 of width a slot. `card_id` may be a visitor's text."""
    path = home.path / FOLDER / "thumbnails" / f"{card_id}.webp"
    return path if re.fullmatch(r"[\w-]{1,64}", card_id, re.ASCII) and path.is_file() else None


def index_file(home: Home) -> Path | None:
    path = home.path / FOLDER / "index.npz"
    return path if path.is_file() else None
