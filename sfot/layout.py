"""Where the game lies in the frame. Its clock tells, so an inset or moved game needs no profile."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sfot.profiles import Profile, Region
from sfot.records import Gap
from sfot.video import Frame, Waiting
from sfot.vision.clock import ClockReader
from sfot.vision.gate import Gate, Plate
from sfot.vision.geometry import FRAME_HEIGHT, Place
from sfot.vision.picture import Picture

BUILT_IN = Profile()
# In shares of the game's own 16:9 picture.
HUB = (0.152, 0.508)
EMBLEMS: Region = (0.58, 0.76, 0.74, 0.81)  # where the opponent's lies, from the longest name to the shortest
OWN_PLATE: Region = (0, 0.57, 0.5, 0.92)

_FULL_SCALES = (0.85, 1.15)  # the built-in profile serves these
_SCALES = (0.4, 1.3)  # of any other size, a clock is taken for no game's
_SAME_SIZE = 1.3  # the gate may overrate a small plate by this
_CHECK_SECONDS = 20  # between looks at a clock that is in its place
_SEARCH_SECONDS = (2, 40)  # between searches for one that is not; the longer it is away, the rarer


class Layout:
    """One scan's. The profile is always searched too, so a clock that is not the game's hides no plate."""

    def __init__(self, gate: Gate, profile: Profile, clock_reader: ClockReader | None = None) -> None:
        self.profile = profile
        self.profiles = [profile]  # and one for where the game has moved to
        self._gate = gate
        is_placed_by_operator = (profile.region, profile.scale) != (BUILT_IN.region, BUILT_IN.scale)
        self._clock_reader = None if is_placed_by_operator else clock_reader
        self._own_plate: Region | None = None
        self._clock: tuple[Place, int] | None = None  # with the height of its frame
        self._last_seen: float | None = None
        self._next_look = -math.inf

    def find_plate(self, picture: Picture, threshold: float) -> Plate | None:
        for profile in reversed(self.profiles):
            if (plate := self._gate.find(picture, profile, threshold)) and not self._is_own(plate, picture):
                return plate
        return None

    def following(self, frames: Iterable[Frame | Gap | Waiting]) -> Iterator[Frame | Gap | Waiting]:
        """Pass on the scout's frames, and look for the clock in a few."""
        for frame in frames:
            if self._clock_reader and isinstance(frame, Frame) and frame.time >= self._next_look:
                is_there = self._look(self._clock_reader, Picture.from_frame(frame.picture))
                if is_there or self._last_seen is None:
                    self._last_seen = frame.time
                wait = min(max((frame.time - self._last_seen) / 4, _SEARCH_SECONDS[0]), _SEARCH_SECONDS[1])
                self._next_look = frame.time + (_CHECK_SECONDS if is_there else wait) - 0.5
            yield frame

    def _look(self, reader: ClockReader, picture: Picture) -> bool:
        if self._clock and self._clock[1] == picture.height and reader.is_at(picture, self._clock[0]):
            return True
        if not (hub := reader.locate(picture)):
            return False
        scale, emblems = hub.unit * FRAME_HEIGHT / picture.height, _in_frame(EMBLEMS, hub, picture)
        if not (_SCALES[0] <= scale <= _SCALES[1] and _holds((0, 0, 1, 1), emblems)):
            return False
        self._clock, self.profiles, self._own_plate = (hub, picture.height), [self.profile], None
        if not (_FULL_SCALES[0] <= scale <= _FULL_SCALES[1] and _holds(BUILT_IN.region, emblems)):
            left, top, right, bottom = _in_frame(BUILT_IN.region, hub, picture)
            self.profiles.append(replace(self.profile, region=(left, top, min(right, 1), min(bottom, 1)), scale=scale))
            self._own_plate = _in_frame(OWN_PLATE, hub, picture)
        return True

    def _is_own(self, plate: Plate, picture: Picture) -> bool:
        """A game that has moved right can bring the streamer's own plate into the profile's region."""
        x, y = plate.place.x / picture.width, plate.place.y / picture.height
        is_as_small = plate.place.unit * FRAME_HEIGHT / picture.height <= _SAME_SIZE * self.profiles[-1].scale
        return self._own_plate is not None and _holds(self._own_plate, (x, y, x, y)) and is_as_small


def _in_frame(region: Region, hub: Place, picture: Picture) -> Region:
    """From shares of the game's picture to shares of the frame."""
    height = FRAME_HEIGHT * hub.unit
    left, right = ((hub.x + (x - HUB[0]) * height * 16 / 9) / picture.width for x in region[::2])
    top, bottom = ((hub.y + (y - HUB[1]) * height) / picture.height for y in region[1::2])
    return left, top, right, bottom


def _holds(outer: Region, inner: Region) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]
