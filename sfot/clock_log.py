"""The clock's readings in one rendition. Each is taken at most once."""

import math
from collections.abc import Callable, Iterable, Iterator

from sfot.game import Clock, ClockReading
from sfot.layout import Layout
from sfot.profiles import Profile, Region
from sfot.records import Gap
from sfot.segment_starts import SegmentStarts
from sfot.video import EPSILON, KEYFRAME_SECONDS, SLACK, TIME_ROUNDING, Frame, Track, Unfetched
from sfot.vision.clock import ClockReader
from sfot.vision.geometry import Place
from sfot.vision.picture import Picture

_FIRST_KEYFRAME_SECONDS = 2.5  # a scouted frame this soon after a segment's start will do as its first keyframe
_EARLY_START_SECONDS = 0.25  # an MP4 lists a keyframe by when it is decoded, a few frames before it is shown
_STAYS_PUT_SECONDS = 40  # a clock that was in its place this recently is far likelier hidden than moved


class ClockFinder:
    """Reads the clock in one rendition's frames, and searches for it only when it may have moved."""

    def __init__(self, reader: ClockReader, layout: Layout) -> None:
        self._reader, self._layout = reader, layout
        # By the frame's height and the profile's region, with when it was last there.
        self._places: dict[tuple[int, Region], tuple[Place, float]] = {}

    def __call__(self, frame: Frame) -> Clock | None:
        picture = Picture.from_frame(frame.picture)
        return next(filter(None, (self._read(picture, frame.time, each) for each in self._layout.profiles)), None)

    def _read(self, picture: Picture, time: float, profile: Profile) -> Clock | None:
        place, last_there = self._places.get((picture.height, profile.region), (None, -math.inf))
        found = self._reader.read_at(picture, place) if place else None
        if not found and abs(time - last_there) > _STAYS_PUT_SECONDS:
            found = self._reader.find(picture, profile)
        if not found:
            return None
        clock, place = found
        self._places[picture.height, profile.region] = place, time
        return clock


class ClockLog:
    """A `time` is always a segment's start."""

    def __init__(self, track: Track, segment_starts: SegmentStarts, clock_in: Callable[[Frame], Clock | None]) -> None:
        self.track = track
        self._segment_starts, self._clock_in = segment_starts, clock_in
        self._readings: dict[float, ClockReading | None] = {}
        self._in_keyframes: dict[float, ClockReading] = {}
        self._scouted: dict[float, ClockReading | None] = {}  # by the frame's time
        self._spans_read: list[tuple[float, float]] = []
        self._unfetched: list[Gap] = []
        self._kept_keyframe: dict[float, Frame] = {}  # only the latest, by its segment's start

    def at(self, time: float) -> ClockReading | None:
        """None where there is no clock."""
        if time not in self._readings:
            frame = self._kept_keyframe.get(time) or self.track.first_keyframe_at(time)
            self._readings[time] = self._read(frame) if frame else None
        return self._readings[time]

    def hour_at(self, time: float) -> int | None:
        reading = self.at(time)
        return reading.clock.hour if reading else None

    def was_read(self, time: float) -> bool:
        return time in self._readings

    def read_so_far(self, times: Iterable[float]) -> list[ClockReading]:
        return [reading for time in times if (reading := self._readings.get(time))]

    def is_at_hand(self, time: float) -> bool:
        """Whether `at` would neither fetch nor decode."""
        return time in self._readings or time in self._kept_keyframe

    def prefetch(self, times: Iterable[float]) -> None:
        self.track.prefetch_first_keyframes(time for time in times if time not in self._readings)

    def at_each(self, times: list[float]) -> list[ClockReading]:
        self.prefetch(times)
        return [reading for time in times if (reading := self.at(time))]

    def in_scouted(self, frame: Frame) -> ClockReading | None:
        """If it is a segment's first keyframe, `at` need not decode it again."""
        if frame.time not in self._scouted:
            self._scouted[frame.time] = self._read(frame)
            for time in self._starts_at(frame.time):
                self._readings.setdefault(time, self._scouted[frame.time])
        return self._scouted[frame.time]

    def in_first_keyframe(self, shown_at: float) -> ClockReading | None:
        """None unless a segment opens with a picture of that time, which can be fetched alone."""
        readings = self.at_each(self._starts_at(shown_at)) if self.track.has_cheap_first_keyframes else []
        return next((reading for reading in readings if abs(reading.time - shown_at) <= SLACK), None)

    def _starts_at(self, shown_at: float) -> list[float]:
        return self._segment_starts.between(shown_at - _EARLY_START_SECONDS, shown_at + TIME_ROUNDING)

    def in_frames(self, frames: Iterable[Frame | Gap]) -> list[ClockReading]:
        return [reading for frame in frames if (reading := self._read(frame))]

    def in_keyframes(self, start: float, end: float) -> list[ClockReading]:
        """What has been read before is neither fetched nor decoded again."""
        position = start
        for first, last in sorted(self._spans_read):
            if position < last and first < end:
                self._read_keyframes(position, first)
                position = last
        self._read_keyframes(position, end)
        inside = (time for time in self._in_keyframes if start <= time + EPSILON < end)
        return [self._in_keyframes[time] for time in sorted(inside)]

    def _read_keyframes(self, start: float, end: float) -> None:
        if start < end:
            frames = self.track.keyframes(start, end, cadence=KEYFRAME_SECONDS)
            failures = len(self._unfetched)
            self._in_keyframes |= {reading.time: reading for reading in self.in_frames(frames)}
            if len(self._unfetched) == failures:
                self._spans_read += self.track.fetch_spans(start, end)  # only as far as the video is recorded

    def missed_any(self, start: float, end: float) -> bool:
        """Whether a reading between the two was wanted, and its download failed."""
        return any(start < gap.end and gap.start < end for gap in self._unfetched)

    def keeping_first_keyframes(self, frames: Iterable[Frame | Gap]) -> Iterator[Frame | Gap]:
        """Pass on the scout's frames. `at` then need not decode again the segment's first that passed last."""
        for frame in frames:
            if isinstance(frame, Frame):
                starts = self._segment_starts.between(frame.time - _FIRST_KEYFRAME_SECONDS, frame.time + TIME_ROUNDING)
                if starts and starts[0] not in self._kept_keyframe:
                    self._kept_keyframe = {starts[0]: frame}
            yield frame

    def _read(self, frame: Frame | Gap) -> ClockReading | None:
        if isinstance(frame, Unfetched):
            self._unfetched.append(frame)
        if isinstance(frame, Frame) and (known := self._scouted.get(frame.time)):
            return known
        if isinstance(frame, Frame) and (clock := self._clock_in(frame)):
            return ClockReading(frame.time, clock)
        return None
