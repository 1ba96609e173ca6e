"""Finds a plate in a picture. The scout network proposes places; the judge looks closely at each."""

import math
from dataclasses import dataclass, replace
from functools import cache

from sfot.profiles import Profile, Region
from sfot.records import Rank
from sfot.vision.emblems import templates_of
from sfot.vision.geometry import FRAME_HEIGHT, RANKS, SCOUT_CELL, SCOUT_STEP, Place
from sfot.vision.inference import BUILT_IN_WEIGHTS, Weights, proposals, softmax
from sfot.vision.picture import Picture, Window

MIN_RANK_CERTAINTY = 0.6
HOPELESS = 0.05
SAME_EMBLEM = 20  # units
CONTEXT = (18, 15, 48, 15)  # units that the scout sees beyond the region: left, above, right and below


@dataclass(frozen=True)
class Plate:
    place: Place
    score: float
    rank: Rank | None
    opacity: float  # below 1 during a fade


class Gate:
    def __init__(self, weights: Weights = BUILT_IN_WEIGHTS) -> None:
        self._scout, self._judge = weights.network("scout"), weights.network("judge")
        self._templates_of = cache(templates_of)

    def find(self, picture: Picture, profile: Profile, threshold: float) -> Plate | None:
        """The likeliest plate in the profile's region, if its score reaches `threshold`."""
        return max(self.find_all(picture, profile, threshold), key=lambda plate: plate.score, default=None)

    def find_all(self, picture: Picture, profile: Profile, threshold: float) -> list[Plate]:
        """Those of the first of the profile's regions that holds any."""
        found = (self._find_in(picture, region, profile, threshold) for region in profile.regions())
        return next(filter(None, found), [])

    def _find_in(self, picture: Picture, region: Region, profile: Profile, threshold: float) -> list[Plate]:
        unit = picture.height / FRAME_HEIGHT * profile.scale
        sizes = (picture.width, picture.height) * 2
        left, top, right, bottom = (share * size for share, size in zip(region, sizes, strict=True))
        window = _search_window((left, top, right, bottom), unit)

        def inside(place: Place) -> bool:
            return bool(left <= place.x <= right and top <= place.y <= bottom)

        proposed = proposals(self._scout(picture.planes(window)), window)
        judged = (self._examine(picture, Place(x, y, unit)) for x, y in proposed)
        plates = [plate for plate in judged if plate.score >= threshold and inside(plate.place)]
        if not (templates := self._templates_of(profile.emblems, *profile.templates.items())):
            return plates
        score, rank, place = templates.match(picture, window)
        if score < profile.emblem_threshold or not inside(place):
            return plates
        # The judge may still know a recoloured plate, but not its rank.
        ranked = [replace(each, rank=rank) if rank and _is_at(each, place) else each for each in plates]
        return ranked or [Plate(place, score, rank, opacity=1)]

    def _examine(self, picture: Picture, place: Place) -> Plate:
        """The first look centres and scales the second."""
        first = self._look(picture, place)
        return first if first.score < HOPELESS else self._look(picture, first.place)

    def _look(self, picture: Picture, place: Place) -> Plate:
        output = self._judge(picture.planes(place.head()))
        logit, across, down, growth, opacity = output[:5].tolist()
        ranks = softmax(output[5:])
        reach = 8 * place.unit
        return Plate(
            Place(place.x + across * reach, place.y + down * reach, place.unit * math.exp(growth / 8)),
            score=(1 + math.tanh(logit / 2)) / 2,
            rank=RANKS[int(ranks.argmax())] if ranks.max() >= MIN_RANK_CERTAINTY else None,
            opacity=opacity,
        )


def _is_at(plate: Plate, place: Place) -> bool:
    return math.dist((plate.place.x, plate.place.y), (place.x, place.y)) < SAME_EMBLEM * place.unit


def _search_window(box: tuple[float, float, float, float], unit: float) -> Window:
    left, top, right, bottom = box
    before, above, after, below = (margin * unit for margin in CONTEXT)
    step = SCOUT_STEP * unit
    spans = (right - left + before + after, bottom - top + above + below)
    width, height = (math.ceil(span / step / SCOUT_CELL) * SCOUT_CELL for span in spans)
    return Window(round(left - before), round(top - above), step, width, height)
