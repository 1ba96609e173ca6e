"""Reads both rows from one or more pictures of a fight, and tells whose cards they are."""

from collections import Counter
from collections.abc import Sequence

from sfot.cards.index import Index
from sfot.cards.naming import name_cards
from sfot.cards.outlines import Outlines
from sfot.cards.records import BoardCard, Boards, Placed, free_places
from sfot.cards.rows import RowPlace, place_rows
from sfot.vision.geometry import Place
from sfot.vision.picture import Picture

HOVER_ZOOM = 1.47  # the game enlarges the card under the pointer
HERO_LEAD = 2  # different cards more than any other hero has


class BoardReader:
    """For one fight. It holds on to no picture, and searches each only where no card has been named yet."""

    def __init__(self, index: Index) -> None:
        self._rows = _RowReader(index), _RowReader(index)

    def add(self, picture: Picture, hub: Place | None) -> None:
        """`hub` is the clock's."""
        for reader, where in zip(self._rows, place_rows(picture, hub), strict=True):
            reader.add(picture, where)

    @property
    def is_full(self) -> bool:
        """Whether every slot has a named card, so that no further picture can add any."""
        return all(reader.is_full for reader in self._rows)

    def boards(self) -> Boards:
        upper, lower = (reader.cards() for reader in self._rows)
        return Boards(
            board=_listed(upper), streamer_board=_listed(lower), hero=_hero(upper), streamer_hero=_hero(lower)
        )


class _RowReader:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._named: list[Placed] = []
        self._outlined: Counter[Placed] = Counter()
        self._pictures = 0

    def add(self, picture: Picture, where: RowPlace) -> None:
        self._pictures += 1
        if not (places := free_places(self._named)):
            return
        row = where.cut(picture)
        self._named += name_cards(row, places, self._index)
        if not (places := free_places(self._named)):
            return
        outlines = Outlines(row)
        self._outlined.update(filter(outlines.is_one_card, places))
        if covered := list(filter(outlines.is_covered, places)):
            self._named += name_cards(where.cut(picture, HOVER_ZOOM), covered, self._index)

    @property
    def is_full(self) -> bool:
        return not free_places(self._named)

    def cards(self) -> list[Placed]:
        """An unknown card must show in half of the pictures, since a passing effect can look like a frame."""
        cards = list(self._named)
        for place, count in self._outlined.most_common():
            if 2 * count >= self._pictures and place in free_places(cards):
                cards.append(place)
        return sorted(cards, key=lambda place: place.slot)


def _hero(row: Sequence[Placed]) -> str | None:
    """Unknown cards count against it, since they may all belong to a hero that the catalogue lacks."""
    counts = Counter(hero for card in {place.card for place in row} if card for hero in card.heroes)
    unknown = sum(place.card is None for place in row)
    for hero, count in counts.items():
        next_most = max((counts[other] for other in counts if other != hero), default=0)
        if count - next_most >= HERO_LEAD and count > unknown:
            return hero
    return None


def _listed(row: Sequence[Placed]) -> tuple[BoardCard, ...]:
    return tuple(
        BoardCard(place.slot, place.size, place.card.id, place.card.name)
        if place.card
        else BoardCard(place.slot, place.size)
        for place in row
    )
