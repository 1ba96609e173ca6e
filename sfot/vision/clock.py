"""Finds the clock beside the board and reads it. One network proposes places, one aligns, and one reads each part."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sfot.game import Clock
from sfot.profiles import Profile
from sfot.vision.geometry import FINDER_STEP, FRAME_HEIGHT, SCOUT_CELL, Place
from sfot.vision.inference import BUILT_IN_WEIGHTS, Network, Numbers, Weights, proposals, softmax
from sfot.vision.picture import Picture, Window

PRESENT, HOPELESS = 0.9, 0.05  # the dial's score
SURE = 0.98  # the probability that a value needs
SURELY_EMPTY = 0.9
PRESTIGE_SPREAD = 1.2  # twentieths; a wider guess is no reading
SETTLED = 1.2  # units; a look that moves the place by less was well aimed
LOOKS = 3
LEGIBLE_DAY_UNIT = 0.4  # pixels; at 160p a digit is three tall
# Left, top, right and bottom, in units from the hub, of what must be inside the picture.
EXTENTS = {
    "dial": (-24, -24, 24, 24),
    "day": (-8, -28, 8, -15),
    "wins": (-18, -47, 28, -40),
    "prestige": (-17, 38, 28, 46),
}
# The hub lies left of the plate's emblem and above it. These move a profile's region, in shares of the game's picture.
FROM_PLATE = (-0.65, -0.38, -0.35, -0.15)
INSET_SCALE = 0.67  # a search at this scale finds clocks from half the usual size to the whole
SMALLEST_UNIT, SMALLEST_SHARE, SCALE_STEP = 0.22, 0.3, 1.5  # for a still, in which the clock may have any size


@dataclass(frozen=True)
class _Dial:
    place: Place
    score: float
    hour: int | None


class ClockReader:
    def __init__(self, weights: Weights = BUILT_IN_WEIGHTS) -> None:
        self._weights = weights

    @cached_property
    def _networks(self) -> dict[str, Network]:
        return {name: self._weights.network(f"clock-{name}") for name in ("finder", *EXTENTS)}

    def read_at(self, picture: Picture, place: Place) -> tuple[Clock, Place] | None:
        """Where an earlier frame of this size had it."""
        dial = self._examine(picture, place)
        return (self._read(picture, dial), dial.place) if dial.score >= PRESENT else None

    def is_at(self, picture: Picture, place: Place) -> bool:
        return self._examine(picture, place).score >= PRESENT

    def find(self, picture: Picture, profile: Profile) -> tuple[Clock, Place] | None:
        """In a frame of video."""
        sizes = (picture.width, picture.height) * 2
        shares = (side + shift * profile.scale for side, shift in zip(profile.region, FROM_PLATE, strict=True))
        left, top, right, bottom = (min(1, max(0, share)) * size for share, size in zip(shares, sizes, strict=True))
        dial = self._search(picture, (left, top, right, bottom), picture.height / FRAME_HEIGHT * profile.scale)
        return (self._read(picture, dial), dial.place) if dial else None

    def locate(self, picture: Picture) -> Place | None:
        """Anywhere in a frame of video, of which the game may fill as little as half. Its hour must be legible."""
        dial = self._search(picture, (0, 0, picture.width, picture.height), picture.height / FRAME_HEIGHT * INSET_SCALE)
        return dial.place if dial and dial.hour is not None else None

    def read_still(self, picture: Picture) -> Clock | None:
        """Anywhere and at any size, from a small window on a desktop to a crop of the clock alone."""
        unit, dials = min(picture.height / 100, picture.width / 70), []
        while unit >= max(SMALLEST_UNIT, picture.height / FRAME_HEIGHT * SMALLEST_SHARE):
            dials.append(self._search(picture, (0, 0, picture.width, picture.height), unit))
            unit /= SCALE_STEP
        dial = max(filter(None, dials), key=lambda dial: dial.score, default=None)
        return self._read(picture, dial) if dial else None

    def _search(self, picture: Picture, box: tuple[float, float, float, float], unit: float) -> _Dial | None:
        left, top, right, bottom = box
        step = FINDER_STEP * unit
        width, height = (
            max(1, math.ceil(span / step / SCOUT_CELL)) * SCOUT_CELL for span in (right - left, bottom - top)
        )
        window = Window(round(left), round(top), step, width, height)
        for x, y in proposals(self._networks["finder"](picture.planes(window)), window):
            if (dial := self._examine(picture, Place(x, y, unit))).score >= PRESENT:
                return dial
        return None

    def _examine(self, picture: Picture, place: Place) -> _Dial:
        """Each look centres and scales the next. A dial on which they never settle is none."""
        for _ in range(LOOKS):
            output = self._part(picture, place, "dial")
            logit, across, down, growth = output[:4].tolist()
            score, reach = (1 + math.tanh(logit / 2)) / 2, 8 * place.unit
            place = Place(place.x + across * reach, place.y + down * reach, place.unit * math.exp(growth / 4))
            if score < HOPELESS or 8 * max(abs(across), abs(down), abs(growth)) < SETTLED:
                return _Dial(place, score, _sure(output[4:]))
        return _Dial(place, 0, None)

    def _read(self, picture: Picture, dial: _Dial) -> Clock:
        def seen(name: str) -> Numbers | None:
            return self._part(picture, dial.place, name) if _is_inside(picture, dial.place, name) else None

        hour = dial.hour if _is_inside(picture, dial.place, "dial") else None
        day = _sure(seen("day")) if dial.place.unit >= LEGIBLE_DAY_UNIT else None
        return Clock(day or None, hour, _sure(seen("wins")), _prestige(seen("prestige")))

    def _part(self, picture: Picture, place: Place, name: str) -> Numbers:
        return self._networks[name](picture.planes(place.clock_part(name)))


def _sure(logits: Numbers | None) -> int | None:
    return int(logits.argmax()) if logits is not None and softmax(logits).max() >= SURE else None


def _prestige(logits: Numbers | None) -> float | None:
    if logits is None:
        return None
    shares, levels = softmax(logits), np.arange(len(logits))
    mean = float(shares @ levels)
    if shares @ (levels - mean) ** 2 > PRESTIGE_SPREAD**2:
        return None
    return 0 if shares[0] >= SURELY_EMPTY else round(max(mean, 0.5), 1)


def _is_inside(picture: Picture, place: Place, name: str) -> bool:
    left, top, right, bottom = (side * place.unit for side in EXTENTS[name])
    return -left <= place.x <= picture.width - right and -top <= place.y <= picture.height - bottom
