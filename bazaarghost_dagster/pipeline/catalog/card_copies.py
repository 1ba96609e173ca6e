"""The home's copy of one source of cards. The index is built from the copies, so a source may be away or gone."""

import io
import json
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from bazaarghost_dagster.base.errors import BadInput, GhostError
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.wording import printable, size
from bazaarghost_dagster.platforms.howbazaar import LIST_PATH, HowBazaar, SiteAway
from bazaarghost_dagster.stores.cards import THUMBNAIL_HEIGHT, THUMBNAIL_SLOT_WIDTH, Source, write
from sfot.cards.art import Art
from sfot.cards.catalogue import LIST_NAME, MAX_LIST_BYTES, SUFFIXES, parse_card, picture_path, read_art, read_entries
from sfot.cards.records import Card
from sfot.errors import SfotError

MAX_PICTURE_BYTES = 10_000_000
_PICTURES = "images/items"


@dataclass(frozen=True)
class UsableCard:
    card: Card
    art: Art
    thumbnail: bytes


@dataclass
class Contents:
    """What a source holds."""

    entries: list[Any]
    version: str | None = None
    cards: dict[str, UsableCard] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)


def read_copy(copy: Path) -> Contents:
    return _with_cards(copy, Contents(_held_entries(copy)), lambda _: None)


def fetch(source: Source, copy: Path, advance: Callable[[int, int], None]) -> Contents:
    """Bring the copy's pictures up to date. Its list stays as it is until `keep_list`."""
    with (_site if source.is_site else _folder)(source, copy) as (contents, fetch_picture):
        return _with_cards(copy, contents, fetch_picture, advance)


def keep_list(copy: Path, contents: Contents) -> None:
    write(copy / LIST_NAME, json.dumps({"data": contents.entries}).encode())


def listed_cards(copy: Path) -> dict[str, Card]:
    listed = {}
    for entry in _held_entries(copy):
        with suppress(SfotError):
            card = parse_card(entry)
            listed[card.id] = card
    return listed


def pictured_ids(copy: Path) -> set[str]:
    """Also of the cards that have left the source."""
    return {path.stem for path in (copy / _PICTURES).glob("*")}


@contextmanager
def _folder(source: Source, copy: Path) -> Iterator[tuple[Contents, Callable[[Card], None]]]:
    def copy_picture(card: Card) -> None:
        path = picture_path(Path(source.address), card)
        try:
            if path.stat().st_size > MAX_PICTURE_BYTES:
                raise BadInput(f"{path} is larger than the limit of {size(MAX_PICTURE_BYTES)}")
            content = path.read_bytes()
        except OSError as error:
            raise BadInput(f"cannot read {path}: {error.strerror}") from None
        _keep_picture(copy, card, path.suffix.lower(), content)

    yield Contents(read_entries(Path(source.address))), copy_picture


@contextmanager
def _site(source: Source, copy: Path) -> Iterator[tuple[Contents, Callable[[Card], None]]]:
    held, before = _held_entries(copy), listed_cards(copy)

    def fetch_picture(card: Card) -> None:
        # The site does not tell when a picture has changed, so one is fetched again only for a new name or size.
        old = before.get(card.id, card)
        if (old.name, old.size) != (card.name, card.size) or not (copy / _PICTURES / f"{card.id}.avif").is_file():
            _keep_picture(copy, card, ".avif", site.picture(card.id, MAX_PICTURE_BYTES))

    with HowBazaar(source.address) as site:
        listed = site.card_list(source.version if held else None, MAX_LIST_BYTES)
        yield Contents(held, source.version) if listed is None else _parse_list(source, listed), fetch_picture


def _parse_list(source: Source, listed: bytes) -> Contents:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, LIST_NAME)).write_bytes(listed)
        try:
            contents = Contents(read_entries(path.parent))
        except SfotError as error:
            raise BadInput(str(error).replace(str(path), source.address + LIST_PATH)) from None
    with suppress(ValueError, TypeError, KeyError):
        if re.fullmatch(r"[!-~]{1,200}", version := json.loads(listed)["version"]):  # it goes into a header
            contents.version = version
    return contents


def _held_entries(copy: Path) -> list[Any]:
    try:
        return read_entries(copy)
    except SfotError:
        return []  # There is no copy yet, or it is damaged. The source's next update makes it anew.


def _keep_picture(copy: Path, card: Card, suffix: str, content: bytes) -> None:
    """A picture that cannot be used never replaces one that can."""
    path = copy / _PICTURES / f"{card.id}{suffix}"
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomically(path) as temporary:
            temporary.write_bytes(content)
            try:
                read_art(temporary, card)
            except SfotError as error:
                raise BadInput(str(error).replace(str(temporary), path.name)) from None
    for other in set(SUFFIXES) - {suffix}:
        path.with_suffix(other).unlink(missing_ok=True)


def _with_cards(
    copy: Path,
    contents: Contents,
    fetch_picture: Callable[[Card], None],
    advance: Callable[[int, int], None] = lambda done, total: None,
) -> Contents:
    for number, entry in enumerate(contents.entries, 1):
        advance(number, len(contents.entries))
        try:
            card = parse_card(entry)
        except SfotError as error:
            contents.skipped.append(printable(f"Entry {number}: {error}"))
            continue
        if twin := contents.cards.get(card.id):
            contents.skipped.append(printable(f"{twin.card.name}: entry {number} has the same id, and replaces it."))
        problem = None
        try:
            fetch_picture(card)
        except SiteAway:
            raise
        except (GhostError, SfotError) as error:
            problem = str(error).rstrip(".")
        try:
            path = picture_path(copy, card)
            contents.cards[card.id] = UsableCard(card, read_art(path, card), _thumbnail(path, card))
            problem = problem and f"{problem}. Its earlier picture is kept"
        except SfotError as error:
            problem = problem or str(error)
            for damaged in (copy / _PICTURES).glob(f"{card.id}.*"):
                damaged.unlink()  # so that the next update fetches it
        if problem:
            contents.skipped.append(printable(f"{card.name}: {problem}."))
    return contents


def _thumbnail(path: Path, card: Card) -> bytes:
    with Image.open(path) as picture, io.BytesIO() as webp:
        upright = ImageOps.exif_transpose(picture).convert("RGB")
        upright.resize((THUMBNAIL_SLOT_WIDTH * card.size, THUMBNAIL_HEIGHT)).save(webp, "WEBP", quality=70)
        return webp.getvalue()
