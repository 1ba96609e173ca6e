"""The scouting step: groups the frames of the smallest rendition that show a plate into its appearances.

Whether a frame begins one depends only on the frames just before it, never on where scanning began.
That is what lets adjacent chunks agree on who owns a matchup.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import cv2

from sfot.layout import Layout
from sfot.records import Gap
from sfot.video import MAX_LEAD, Frame, Position, Track, Waiting
from sfot.vision.gate import Plate
from sfot.vision.picture import Picture, Pixels
from sfot.vision.verdict import SOLID

MAX_FREEZE = 60  # seconds without frames after which a plate counts as new
KEPT_SECONDS = 12  # of a long screen, only the beginning is read
SAME_NAME = 0.8  # correlation of the first letters; at 160p one name gave 0.94 or more, and two at most 0.67
SAME_PLACE = 24  # units


@dataclass(frozen=True)
class Sighting:
    time: float
    plate: Plate
    picture: Picture

    def differs_from(self, other: "Sighting") -> bool:
        here, there = self.plate, other.plate
        zoom = self.picture.height / other.picture.height  # one may come from another rendition
        if min(here.opacity, there.opacity) < SOLID:
            distance = abs(here.place.x - there.place.x * zoom) + abs(here.place.y - there.place.y * zoom)
            return distance > SAME_PLACE * here.place.unit
        # The gate's guess of a plate's size wavers by enough to misalign the letters, so both are cut at one size.
        letters, others = self._first_letters(there.place.unit * zoom), other._first_letters(there.place.unit)
        likeness = cv2.matchTemplate(letters, others[1:-1, 2:-2], cv2.TM_CCOEFF_NORMED).max()
        return here.rank != there.rank or bool(likeness < SAME_NAME)

    def _first_letters(self, unit: float) -> Pixels:
        return self.picture.grey(replace(self.plate.place, unit=unit).window(30, -12, 90, 27, zoom=1 / 3))


@dataclass
class PlateAppearance:
    """One matchup screen, as the scout sees it."""

    begins: float
    last_seen: float = 0
    times: list[float] = field(default_factory=list)
    solid_times: list[float] = field(default_factory=list)

    def add(self, sighting: Sighting) -> None:
        self.last_seen = sighting.time
        if not self.times or sighting.time - self.times[0] <= KEPT_SECONDS:
            self.times.append(sighting.time)
            if sighting.plate.opacity >= SOLID:
                self.solid_times.append(sighting.time)


def find_appearances(
    frames: Iterator[Frame | Gap | Waiting], layout: Layout, *, until: float
) -> Iterator[PlateAppearance | Gap | Position]:
    """Yield each appearance once it is over, and the position reached. Stops when none can begin before `until`."""
    appearance: PlateAppearance | None = None
    previous: float | None = None
    before: Sighting | None = None  # in the previous frame
    lost_until = -math.inf
    for frame in frames:
        if isinstance(frame, Gap):
            lost_until = max(lost_until, frame.end)
        if not isinstance(frame, Frame):
            yield frame
            continue
        sighting = sight(frame, layout)
        if previous is not None and frame.time - previous > MAX_FREEZE:
            previous = before = None
        if appearance and (not sighting or not before or sighting.differs_from(before)):
            yield appearance
            appearance = None
        if sighting:
            appearance = appearance or PlateAppearance(_beginning(frame.time, previous, lost_until))
            appearance.add(sighting)
        previous, before = frame.time, sighting
        yield Position(frame.time)
        if frame.time >= until and (appearance is None or appearance.begins >= until):
            return
    if appearance:
        yield appearance


def _beginning(time: float, previous: float | None, lost_until: float) -> float:
    """Halfway back to the frame before. A plate that is there when a long gap ends began inside it."""
    if previous is not None:
        return round(time - min(MAX_LEAD, (time - previous) / 2), 2)
    return round(max(0, time - MAX_LEAD) if time - lost_until <= MAX_LEAD else time, 2)


def reaching_back(gap: Gap, end: float) -> Gap:
    """A gap just after a window's `end` may hide the first frame of a plate that appears inside the window."""
    return replace(gap, start=gap.start - MAX_LEAD) if gap.start >= end else gap


def frames_with_history(
    frames: Iterator[Frame | Gap | Waiting], track: Track, start: float, *, lookback: float, cadence: float
) -> Iterator[Frame | Gap | Waiting]:
    """`frames` begin `lookback` before `start`. Put earlier ones first if the stream was frozen or lost there."""
    for frame in frames:
        if isinstance(frame, Frame) and start - MAX_LEAD <= frame.time and lookback < start:
            yield from track.keyframes(start - lookback - MAX_FREEZE, start - lookback, cadence=cadence)
        yield frame
        if isinstance(frame, Frame):
            break
    yield from frames


def sight(frame: Frame, layout: Layout) -> Sighting | None:
    picture = Picture.from_frame(frame.picture)
    plate = layout.find_plate(picture, layout.profile.scout_threshold)
    return Sighting(frame.time, plate, picture) if plate else None
