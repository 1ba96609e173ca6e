"""Reads catalogues in How Bazaar's layout: items.json, and images/items/<id>.avif."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, ValidationError

from sfot.cards.art import Art, describe
from sfot.cards.records import SIZES, Card
from sfot.errors import ErrorKind, SfotError
from sfot.text import read_text
from sfot.vision.stills import load_picture

LIST_NAME = "items.json"
MAX_CARDS, MAX_LIST_BYTES = 5_000, 50_000_000
MIN_SIDE = 128  # pixels
MIN_DETAIL = 4  # the deviation of the fine pattern; real art has over 15
SUFFIXES = (".avif", ".webp", ".png", ".jpg", ".jpeg")
NO_HERO = "common"

log = logging.getLogger(__name__)


def _printable(text: str) -> str:
    """Any kind of space becomes a plain one."""
    if not (spaced := " ".join(text.split())).isprintable():
        raise ValueError("it holds a control character")
    return spaced


_Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(_printable)
]


class _Item(BaseModel):
    id: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")  # it becomes a file's name
    name: _Name
    size: Literal["Small", "Medium", "Large"]
    heroes: list[_Name] = Field([], max_length=20)


def read_catalogues(folders: Sequence[Path]) -> tuple[list[tuple[Card, Art]], int]:
    """The usable cards, and how many entries were skipped. Of two with one id, the later is kept."""
    entries = [(folder, number, entry) for folder in folders for number, entry in enumerate(read_entries(folder), 1)]
    if len({str(entry.get("id")) for *_, entry in entries if isinstance(entry, dict)}) > MAX_CARDS:
        raise SfotError(ErrorKind.USAGE, f"an index holds at most {MAX_CARDS:,} cards")
    cards, skipped = {}, 0
    for folder, number, entry in entries:
        try:
            card = parse_card(entry)
            cards[card.id] = card, read_art(picture_path(folder, card), card)
        except SfotError as error:
            log.warning("skipped entry %d of %s: %s", number, folder / LIST_NAME, error)
            skipped += 1
    if not cards:
        raise SfotError(ErrorKind.USAGE, f"no usable card in {', '.join(map(str, folders))}")
    return list(cards.values()), skipped


def read_entries(folder: Path) -> list[Any]:
    path = folder / LIST_NAME
    try:
        content = json.loads(read_text(path, MAX_LIST_BYTES))
    except (ValueError, RecursionError) as error:
        raise SfotError(ErrorKind.USAGE, f"{path} is not JSON: {error}") from None
    if not isinstance(content, dict) or not isinstance(content.get("data"), list):
        raise SfotError(ErrorKind.USAGE, f'{path} has no list of cards under "data"')
    if len(content["data"]) > MAX_CARDS:
        raise SfotError(ErrorKind.USAGE, f"{path} lists more than the limit of {MAX_CARDS:,} cards")
    return list(content["data"])


def parse_card(entry: Any) -> Card:
    if not isinstance(entry, dict):
        raise SfotError(ErrorKind.USAGE, "it is not an object")
    try:
        item = _Item.model_validate(entry)
    except ValidationError as error:
        problem = error.errors()[0]
        raise SfotError(ErrorKind.USAGE, f"{problem['loc'][0]}: {problem['msg']}") from None
    return Card(
        item.id,
        item.name,
        SIZES[item.size],
        tuple(sorted({hero for hero in item.heroes if hero.casefold() != NO_HERO})),
    )


def picture_path(folder: Path, card: Card) -> Path:
    paths = [folder / "images" / "items" / f"{card.id}{suffix}" for each in SUFFIXES for suffix in (each, each.upper())]
    path = next(filter(Path.is_file, paths), None)
    if path is None:
        raise SfotError(ErrorKind.USAGE, f"{card.name} has no picture at {paths[0]}, nor as {', '.join(SUFFIXES[1:])}")
    return path


def read_art(path: Path, card: Card) -> Art:
    picture = load_picture(path)
    if picture.height < MIN_SIDE or picture.width < MIN_SIDE // 2:
        raise SfotError(ErrorKind.USAGE, f"{path} is smaller than {MIN_SIDE // 2}x{MIN_SIDE} pixels")
    art = describe(picture, card.size)
    if art.fine.std() < MIN_DETAIL:
        raise SfotError(ErrorKind.USAGE, f"{path} is blank, or too plain to recognise")
    return art
