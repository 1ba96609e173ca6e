"""The catalogue of cards, in the home's folder `cards`. Each file is replaced whole, so a reader needs no lock."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import CARD_INDEX
from sfot.cards.records import Card

FOLDER = "cards"
LOCK = "cards"  # hold it shared to copy the folder
UPDATE_LOCK = "cards-update"  # held for all of an update, which can take minutes
THUMBNAIL_HEIGHT, THUMBNAIL_SLOT_WIDTH = 96, 48

Record = TypeVar("Record")


@dataclass(frozen=True)
class Source:
    """A folder or a site that the operator has asked for, and how its last update went."""

    address: str
    updated_at: datetime | None = None  # the last time that it could be read
    version: str | None = None  # of a site's list
    cards: int = 0
    skipped: tuple[str, ...] = ()  # why, for each entry that was
    problem: str | None = None

    @property
    def is_site(self) -> bool:
        return not self.address.startswith("/")


_CARDS, _SOURCES = TypeAdapter(list[Card]), TypeAdapter(list[Source])


def read(home: Home) -> dict[str, Card]:
    """Every card that the catalogue has ever held, since stored boards outlive a card's place in its source."""
    return {card.id: card for card in _records(home.path / FOLDER / "cards.json", _CARDS)}


def remember(home: Home, cards: Iterable[Card]) -> None:
    known = read(home) | {card.id: card for card in cards}
    write(home.path / FOLDER / "cards.json", _CARDS.dump_json(list(known.values())))


def sources(home: Home) -> list[Source]:
    """In the order in which they were added."""
    return _records(home.path / FOLDER / "sources.json", _SOURCES)


def save_sources(home: Home, listed: Sequence[Source]) -> None:
    write(home.path / FOLDER / "sources.json", _SOURCES.dump_json(list(listed)))


def copy_of(home: Home, source: Source) -> Path:
    """The folder with the source's last good list and pictures, in How Bazaar's layout."""
    return home.path / FOLDER / "sources" / hashlib.sha256(source.address.encode()).hexdigest()[:16]


def thumbnail(home: Home, card_id: str) -> Path | None:
    """A WebP in the card's own shape. `card_id` may be a visitor's text."""
    path = thumbnail_path(home, card_id)
    return path if re.fullmatch(r"[\w-]{1,64}", card_id, re.ASCII) and path.is_file() else None


def thumbnail_path(home: Home, card_id: str) -> Path:
    return home.path / FOLDER / "thumbnails" / f"{card_id}.webp"


def index_file(home: Home) -> Path | None:
    path = home.path / CARD_INDEX
    return path if path.is_file() else None


def write(path: Path, content: bytes) -> None:
    """A file that is already right is left alone, so that browsers' copies of a thumbnail stay valid."""
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomically(path) as temporary:
            temporary.write_bytes(content)


def _records(path: Path, kind: TypeAdapter[list[Record]]) -> list[Record]:
    try:
        return kind.validate_json(path.read_bytes()) if path.is_file() else []
    except ValidationError:
        raise PermanentError(f"{path} is damaged. Delete it, and run `bazaarghost cards update SOURCE`.") from None
