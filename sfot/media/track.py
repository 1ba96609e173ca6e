"""Pick frames from a rendition, wherever its packets come from."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

from sfot.errors import SfotError
from sfot.media.decoding import Decoder
from sfot.media.groups import Group
from sfot.records import Gap
from sfot.settings import Settings
from sfot.video import Frame

log = logging.getLogger(__name__)

UNDECODABLE = "the video cannot be decoded"
_LATE = 1.3  # keyframes may be this many cadences apart before the frames between are decoded
_NEAR_SECONDS = 0.25
_EPSILON = 0.002  # time stamps are rounded, to a millisecond at worst

Choose = Callable[[Group, float], list[int]]  # from the time of the last picture chosen to positions in the group


class GroupSource(Protocol):
    last_error: SfotError | None  # behind the latest gap

    def groups(self, start: float, end: float, *, ahead: bool) -> Iterator[Group | Gap]:
        """Cover [start, end), from the keyframe that `start` depends on. `ahead`: all of it will be read."""

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]: ...


class SampledTrack:
    """A `sfot.video.Track`. Its iterators are independent, so one can rest while another runs."""

    def __init__(self, name: str, source: GroupSource, duration: float, settings: Settings) -> None:
        self.name = name
        self._source = source
        self._duration = duration
        self._settings = settings
        self._idle_decoders: list[Decoder] = []
        self._told_of_long_intervals = False

    @property
    def last_error(self) -> SfotError | None:
        return self._source.last_error

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]:
        start, end = max(start, 0), min(end, self._duration)
        return self._source.fetch_spans(start, end) if start < end else []

    def frames(self, start: float, end: float, *, step: float) -> Iterator[Frame | Gap]:
        def choose(group: Group, last: float) -> list[int]:
            # A group's last picture costs the whole group, and the keyframe just after it costs one picture.
            if group.start < start and group.end < min(start + min(step, _NEAR_SECONDS), end) - _EPSILON:
                return []
            return _spaced(group, max(start, last + step), step)

        return self._sample(start, end, choose, ahead=False)

    def keyframes(self, start: float, end: float, *, cadence: float) -> Iterator[Frame | Gap]:
        # Blind to the window and counted from each keyframe, so that every window picks the same frames.
        def choose(group: Group, last: float) -> list[int]:
            if not self._settings.ikey_only:
                return _spaced(group, _next_tick(group, cadence), cadence)
            chosen = []
            # A keyframe at a tick is always taken, which brings windows that began elsewhere into step.
            at_tick = _next_tick(group, cadence) < group.end - _EPSILON and group.end - group.start < cadence * 0.6
            if group.opens_on_key and (at_tick or group.end - last > cadence * 1.05):  # or the next would be too late
                chosen, last = [0], group.start
            if group.end - last > cadence * _LATE:
                self._tell_of_long_intervals(cadence)
                latest = group.end - cadence * (_LATE - 1) + _EPSILON  # after this, a keyframe may do instead
                chosen += [index for index in _spaced(group, last + cadence, cadence) if group.times[index] < latest]
            return chosen

        return self._sample(start, end, choose, ahead=True)

    def _sample(self, start: float, end: float, choose: Choose, *, ahead: bool) -> Iterator[Frame | Gap]:
        start, end = max(start, 0), min(end, self._duration)
        if start >= end:
            return
        decoder = self._idle_decoders.pop() if self._idle_decoders else Decoder(self._settings.threads)
        for item in _decode(self._source.groups(start, end, ahead=ahead), decoder, choose, start, end):
            if isinstance(item, Frame):
                yield item
            elif max(item.start, start) < min(item.end, end):
                yield replace(item, start=max(item.start, start), end=min(item.end, end))
        self._idle_decoders.append(decoder)

    def _tell_of_long_intervals(self, cadence: float) -> None:
        if not self._told_of_long_intervals:
            self._told_of_long_intervals = True
            log.warning("keyframes of %s are over %g s apart: decoding the frames between", self.name, cadence)


def _next_tick(group: Group, cadence: float) -> float:
    """The first multiple of `cadence` after the picture that precedes the group."""
    frame_seconds = (group.end - group.start) / len(group.times)
    return math.ceil((group.start - frame_seconds + _EPSILON) / cadence) * cadence


def _spaced(group: Group, due: float, step: float) -> list[int]:
    """Positions of the group's pictures from `due` on, at least `step` apart, in order of time."""
    if group.opens_on_key:
        due = max(due, group.start)  # in an open GOP, pictures shown before the keyframe need the GOP before
    chosen = []
    for time, index in sorted((time, index) for index, time in enumerate(group.times)):
        if time >= due - _EPSILON:
            chosen.append(index)
            due = time + step
    return chosen


def _decode(
    groups: Iterator[Group | Gap], decoder: Decoder, choose: Choose, start: float, end: float
) -> Iterator[Frame | Gap]:
    last = -math.inf  # the time of the last picture chosen
    reach: float | None = None  # the end of the groups since a keyframe; None until there is one

    def finish() -> Iterator[Frame | Gap]:
        yield from decoder.drain()
        if (lost := decoder.take_lost()) and reach is not None:
            yield Gap(start=lost[0], end=reach, reason=UNDECODABLE)

    for group in groups:
        if isinstance(group, Gap) or group.opens_on_key:
            yield from finish()
            reach = None
        if isinstance(group, Gap):
            yield group
        elif reach is None and not group.opens_on_key:
            yield Gap(start=min(group.times), end=group.end, reason="the keyframe before is missing")
        else:
            reach = group.end
            if chosen := choose(group, last):
                last = group.times[chosen[-1]]
            yield from decoder.decode(group, [i for i in chosen if start <= group.times[i] + _EPSILON < end])
    yield from finish()
