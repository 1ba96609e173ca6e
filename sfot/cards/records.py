"""A card, and what is said of a board. This module imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

SLOTS = 10
SIZES = {"Small": 1, "Medium": 2, "Large": 3}  # in slots


@dataclass(frozen=True)
class Card:
    id: str
    name: str
    size: int
    heroes: tuple[str, ...]  # empty for a card that is common to all


@dataclass(frozen=True)
class Place:
    """Part of a row, from `slot` rightwards."""

    slot: int
    size: int

    @property
    def slots(self) -> range:
        return range(self.slot, self.slot + self.size)

    def overlaps(self, other: "Place") -> bool:
        return self.slot < other.slot + other.size and other.slot < self.slot + self.size


@dataclass(frozen=True)
class Placed(Place):
    card: Card | None = None  # None when one is there but not known


def free_places(taken: Sequence[Placed]) -> list[Placed]:
    """Wherever else a card could lie, the largest first."""
    places = (Placed(slot, size) for size in (3, 2, 1) for slot in range(SLOTS - size + 1))
    return [place for place in places if not any(place.overlaps(other) for other in taken)]


@dataclass(frozen=True)
class BoardCard(Place):
    id: str | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        """Boards are also read from files that were made elsewhere."""
        if self.size not in SIZES.values() or not 0 <= self.slot <= SLOTS - self.size:
            raise ValueError(f"no card of size {self.size} fits in slot {self.slot}")
        if not (self.id or "").isprintable() or not (self.name or "").isprintable():
            raise ValueError("a card's id or name holds a control character")


@dataclass(frozen=True, kw_only=True)
class Boards:
    """What `sfot board` prints. `board` and `hero` are the upper row's, which in a fight is the ghost's."""

    type: Literal["board"] = "board"
    board: tuple[BoardCard, ...]
    streamer_board: tuple[BoardCard, ...]
    hero: str | None
    streamer_hero: str | None
