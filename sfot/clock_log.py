"""The clock's readings in one rendition, each taken at most once."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise

from sfot.game import SHORTEST_DAY_SECONDS, Clock, Seen
from sfot.profiles import Profile
from sfot.records import Gap
from sfot.video import Frame, Track, Unfetched, Video
from sfot.vision.clock import ClockReader
from sfot.vision.geometry import Place
from sfot.vision.picture import Picture

_CLOSEST_MARKS = 5  # seconds
_NEAR_MARK = 2.5
_STAYS_SECONDS = 40


class Marks:
    """The times at which a video's downloads begin, and so at which a glance is cheapest."""

    def __init__(self, video: Video, start: float, end: float) -> None:
        self._video, self._start, self._end = video, start, end
        self._times: list[float] = []
        self._strides: set[float] = set()
        self._listed_for: tuple[float, bool] | None = None

    def between(self, start: float, end: float) -> list[float]:
        """After `start`, and up to `end`."""
        self._keep_up()
        return self._times[bisect_right(self._times, start) : bisect_right(self._times, end)]

    def is_stride(self, mark: float) -> bool:
        """Strides are as far apart as two readings can be and still prove something."""
        return mark in self._strides

    def _keep_up(self) -> None:
        video = self._video
        if self._listed_for == (video.duration, video.is_growing):
            return
        self._listed_for = video.duration, video.is_growing
        self._times, self._strides = [], set()
        for begins, _ in video.scout.fetch_spans(self._start, self._end)[self._start > 0 :]:
            if not self._times or begins - self._times[-1] >= _CLOSEST_MARKS:
                self._times.append(begins)
        stride = -math.inf
        for mark, following in pairwise([*self._times, video.duration if video.is_growing else math.inf]):
            if following - stride > SHORTEST_DAY_SECONDS:
                self._strides.add(stride := mark)


class ClockLog:
    def __init__(self, track: Track, marks: Marks, reader: ClockReader, profile: Profile) -> None:
        self.track = track
        self._marks, self._reader, self._profile = marks, reader, profile
        self._at_marks: dict[float, Seen | None] = {}
        self._unfetched: list[Gap] = []
        self._passing: tuple[float, Frame] | None = None
        self._places: dict[int, tuple[Place, float]] = {}  # by the frame's height, and when it was last there

    def at(self, mark: float) -> Seen | None:
        """None where there is no clock."""
        if mark not in self._at_marks:
            frame = self._passing[1] if self._passing and self._passing[0] == mark else self.track.glance(mark)
            self._at_marks[mark] = self.read(frame) if frame else None
        return self._at_marks[mark]

    def hour_at(self, mark: float) -> int | None:
        return (self.at(mark) or Seen(mark, Clock())).clock.hour

    def is_known(self, mark: float) -> bool:
        return mark in self._at_marks

    def missed_any(self, start: float, end: float) -> bool:
        """Whether a reading in that time was wanted, and its download failed."""
        return any(start < gap.end and gap.start < end for gap in self._unfetched)

    def expect(self, marks: Iterable[float]) -> None:
        self.track.expect_glances(mark for mark in marks if mark not in self._at_marks)

    def at_each(self, marks: list[float]) -> list[Seen]:
        self.expect(marks)
        return [seen for mark in marks if (seen := self.at(mark))]

    def in_frames(self, frames: Iterable[Frame | Gap]) -> list[Seen]:
        return [seen for frame in frames if (seen := self.read(frame))]

    def note(self, frames: Iterable[Frame | Gap]) -> Iterator[Frame | Gap]:
        """Pass on the scout's frames, and keep the latest that can stand in for a glance."""
        for frame in frames:
            if isinstance(frame, Frame):
                marks = self._marks.between(frame.time - _NEAR_MARK, frame.time + 0.01)
                if marks and not (self._passing and self._passing[0] == marks[0]):
                    self._passing = marks[0], frame
            yield frame

    def read(self, frame: Frame | Gap) -> Seen | None:
        if isinstance(frame, Gap):
            if isinstance(frame, Unfetched):
                self._unfetched.append(frame)
            return None
        picture = Picture.from_frame(frame.picture)
        place, seen_there = self._places.get(picture.height, (None, -math.inf))
        found = self._reader.read_at(picture, place) if place else None
        # A clock that has only just left is far likelier hidden than moved.
        if not found and abs(frame.time - seen_there) > _STAYS_SECONDS:
            found = self._reader.find(picture, self._profile)
        if not found:
            return None
        self._places[picture.height] = found[1], frame.time
        return Seen(frame.time, found[0])
