"""Names the cards of one row. Scores are correlations of detail, from -1 to 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sfot.cards.art import COARSE, FINE, HEIGHT, Floats, colours, compared_width, unit_vectors
from sfot.cards.index import Deck, Index
from sfot.cards.records import Card, Placed
from sfot.cards.rows import COLOUR_STEP, Row

# Samples across and down at which a card is tried, since neither the clock nor the game places it exactly.
COARSE_SHIFTS = (-6, -4, -2, 0, 2, 4, 6)
FINE_SHIFTS = [(across, down) for across in (-1, 0, 1) for down in (-2, -1, 0, 1, 2)]  # from the best coarse one
SHORTLIST = 24  # room for the largest family of lookalikes
PROMISING = 0.22  # coarse
NAMED = 0.32  # fine; unrelated art stays under 0.3, and a card in flames can fall to 0.36
RIVAL = 0.6  # a card with this share of the best score may be the same drawing in other colours
SAME_COLOUR = 14  # levels of Cb and Cr, in the cell that differs most
CLEAR_MARGIN = 0.65  # a share of the margin that the true card should have over its rival
# An effect that changes a card's colours this much also blurs its detail. Crisp real cards shift by under 10.
CRISP, OTHER_TINT, OTHER_COLOUR = 0.6, 18, 28  # a score; levels over the whole card; and beyond that in one cell
TIE = 0.02  # scores this close tell nothing


@dataclass(frozen=True)
class _Lead:
    """A place that the coarse scale finds worth a closer look."""

    place: Placed
    score: float
    left: int
    top: int
    shortlist: NDArray[np.intp]  # the likeliest cards of the deck


def name_cards(row: Row, places: Sequence[Placed], index: Index) -> list[Placed]:
    """Those of `places` that hold a known card. No two overlap."""
    coarse, fine = COARSE.of(row.luma), FINE.of(row.luma)
    named: list[Placed] = []
    for lead in sorted(_leads(row, coarse, places, index), key=lambda lead: -lead.score):
        place = lead.place
        if any(place.overlaps(other) for other in named):
            continue
        corners = [(lead.left + across, lead.top + down) for across, down in FINE_SHIFTS]
        views = unit_vectors(FINE.patterns(fine, place.size, corners))
        if card := _identify(views, _colours(row, lead), index[place.size], lead.shortlist):
            named.append(Placed(place.slot, place.size, card))
    return named


def _leads(row: Row, detail: Floats, places: Sequence[Placed], index: Index) -> Iterator[_Lead]:
    for size, deck in index.items():
        corners = {place: row.corner(place) for place in places if place.size == size}
        if not corners:
            continue
        tried = [(left + shift, top) for left, top in corners.values() for shift in COARSE_SHIFTS]
        products = unit_vectors(COARSE.patterns(detail, size, tried)) @ deck.coarse.T
        for (place, (left, top)), scores in zip(corners.items(), np.split(products, len(corners)), strict=True):
            if (best := float(scores.max())) >= PROMISING:
                shift = COARSE_SHIFTS[int(scores.max(axis=1).argmax())]
                yield _Lead(place, best, left + shift, top, np.argsort(-scores.max(axis=0))[:SHORTLIST])


def _identify(views: Floats, seen_colours: Floats, deck: Deck, shortlist: NDArray[np.intp]) -> Card | None:
    patterns = unit_vectors(deck.fine[shortlist])
    cards = [deck.cards[int(number)] for number in shortlist]
    scores = (views @ patterns.T).max(axis=0)
    if scores.max() < NAMED:
        return None
    close = [int(each) for each in np.argsort(-scores) if scores[each] >= RIVAL * scores.max()]
    if len({cards[each].name for each in close}) > 1:
        # Colour counts only among rivals: an enchantment changes it, but it is all that tells some families apart.
        close = [each for each in close if _colour_gap(seen_colours, deck.colours[shortlist[each]]) <= SAME_COLOUR]
    if not close or scores[close[0]] < scores.max() - TIE:
        return None
    best = close[0]
    if scores[best] >= CRISP and _is_recoloured(seen_colours, deck.colours[shortlist[best]]):
        return None  # the same drawing, on a card that the catalogue lacks
    for rival in close[1:]:
        expected = scores[best] * (1 - patterns[best] @ patterns[rival])
        if cards[rival].name != cards[best].name and scores[best] - scores[rival] < max(CLEAR_MARGIN * expected, TIE):
            return None
    return cards[best]


def _colours(row: Row, lead: _Lead) -> Floats:
    box = (lead.left, lead.top, compared_width(lead.place.size), HEIGHT)
    left, top, width, height = (round(side / COLOUR_STEP) for side in box)
    return colours(row.planes[top : top + height, left : left + width], lead.place.size).astype(np.float32)


def _is_recoloured(seen: Floats, known: NDArray[np.uint8]) -> bool:
    tint = np.linalg.norm(np.median(seen - known, axis=0))
    return bool(tint > OTHER_TINT and _colour_gap(seen, known) > OTHER_COLOUR)


def _colour_gap(seen: Floats, known: NDArray[np.uint8]) -> float:
    """A tint over the whole card does not count."""
    gaps = seen - known
    return float(np.linalg.norm(gaps - np.median(gaps, axis=0), axis=1).max())
