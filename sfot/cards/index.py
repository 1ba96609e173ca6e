"""The index of a catalogue: a NumPy archive of plain arrays, whose checksums show any damage."""

import hashlib
import io
import json
import os
import threading
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from sfot.cards.art import COARSE, COLOUR_CELL, COLOUR_ROWS, FINE, Art, Floats, compared_width, unit_vectors
from sfot.cards.records import SIZES, Card
from sfot.errors import ErrorKind, SfotError
from sfot.vision.picture import Pixels

FORMAT = 1
MAX_BYTES = 64_000_000


@dataclass(frozen=True)
class Deck:
    """The cards of one size. Each array has a row a card."""

    cards: list[Card]
    coarse: Floats
    fine: NDArray[np.int8]
    colours: Pixels


Index = Mapping[int, Deck]  # by size; a size with no cards is absent


def write_index(cards: Sequence[tuple[Card, Art]], path: Path) -> None:
    """A reader, or a crash, sees the old file or the new one."""
    listing = json.dumps([astuple(card) for card, _ in cards]).encode()
    arrays: dict[str, Any] = {"sfot_cards": FORMAT, "cards": np.frombuffer(listing, np.uint8)}
    for size in SIZES.values():
        for part in ("coarse", "fine", "colours"):
            arrays[f"{part}{size}"] = [getattr(art, part) for card, art in cards if card.size == size]
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as stream:
                np.savez(stream, **arrays)
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"cannot write to {path}: {error.strerror}") from None


def index_digest(path: Path) -> str:
    """The same for the same cards and pictures, whenever the index was written."""
    return _digest(index_bytes(path))


def read_index(path: Path) -> Index:
    return _parse(index_bytes(path), path)


def index_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"cannot read the card index {path}: {error.strerror}") from None


class IndexFile:
    """The index of a worker that runs for days, during which the file may be replaced."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._loaded: tuple[Index, str] | None = None
        self._stamp: tuple[int, int, int] | None = None

    def current(self) -> tuple[Index, str]:
        """The index and its digest. Without one no chunk can be scanned, though none is to blame."""
        with self._lock:
            stamp = self._file_stamp()
            if not self._loaded or stamp != self._stamp:
                try:
                    content = index_bytes(self._path)
                    self._loaded, self._stamp = (_parse(content, self._path), _digest(content)), stamp
                except SfotError as error:
                    raise SfotError(ErrorKind.DEPENDENCY, f"SFOT_CARDS: {error}") from None
            return self._loaded

    def _file_stamp(self) -> tuple[int, int, int] | None:
        try:
            status = self._path.stat()
        except OSError:  # reading it will tell why
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _parse(content: bytes, path: Path) -> Index:
    try:
        with NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            if not archive.zip or sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                raise ValueError("too large")
            if archive["sfot_cards"] == FORMAT:
                rows = json.loads(archive["cards"].tobytes())
                cards = [Card(key, name, size, tuple(heroes)) for key, name, size, heroes in rows]
                return {size: _deck(archive, cards, size) for size in {card.size for card in cards}}
        cause = "was made by another version of sfot"
    except Exception:  # zipfile and NumPy have a dozen ways to reject a damaged file
        cause = "is damaged, or is not a card index"
    raise SfotError(ErrorKind.USAGE, f"{path} {cause}: make one with `sfot cards`")


def _deck(archive: Mapping[str, Any], cards: list[Card], size: int) -> Deck:
    cards = [card for card in cards if card.size == size]
    # Reshaping fails on an array that does not fit the list.
    coarse = archive[f"coarse{size}"].reshape(len(cards), COARSE.length(size))
    fine = archive[f"fine{size}"].reshape(len(cards), FINE.length(size))
    colours = archive[f"colours{size}"].reshape(len(cards), len(COLOUR_ROWS) * compared_width(size) // COLOUR_CELL, 2)
    return Deck(cards, unit_vectors(coarse), fine, colours)
