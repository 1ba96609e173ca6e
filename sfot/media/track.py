"""Pick frames from a rendition, wherever its packets come from."""

import logging
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sfot.errors import ErrorKind, SfotError
from sfot.media.groups import Group, GroupSource, SegmentedSource
from sfot.media.recent import RecentFrames
from sfot.media.sampling import Choose, Sampling
from sfot.records import Gap
from sfot.settings import Settings
from sfot.video import EPSILON, LATE_KEYFRAME, SLACK, TIME_ROUNDING, Frame, Unfetched

log = logging.getLogger(__name__)

_NEAR_SECONDS = 0.25
_START_SLACK = 0.2  # one rendition's segments may begin a little after another's
# A new scene takes bytes, even at a constant bit rate. Runs of pictures are compared, to even out the small B-frames.
_RUN_PICTURES, _FEWEST_RUNS = 8, 4
_STEADY_RATIO = 1.4  # between one run and the next; one shot gave up to 1.3, and most cuts and fades 2 or more
_EARLIER_SECONDS = 2
_FEW_KEYFRAMES = 3  # so many may be fetched one by one; more come sooner as whole segments

StandIns = Sequence[Callable[[], GroupSource]]  # each opens another rendition of the same video


class SampledTrack:
    """A `sfot.video.Track`. Its iterators are independent, so one can rest while another runs.

    What its own rendition lacks is taken from the first of the `stand_ins` that has it.
    """

    def __init__(
        self,
        name: str,
        source: GroupSource,
        duration: Callable[[], float],
        settings: Settings,
        stand_ins: StandIns = (),
    ) -> None:
        self.name = name
        self._source = source
        self._stand_ins = stand_ins
        self._duration = duration
        self._settings = settings
        self._segments = source if isinstance(source, SegmentedSource) else None
        self._segments_used = {self._segments} if self._segments else set()  # the stand-ins' too
        self._recent = RecentFrames(settings.threads)

    @property
    def last_error(self) -> SfotError | None:
        return self._source.last_error

    def forget_before(self, time: float) -> None:
        """Drop earlier downloads, and the decoder's pictures. They add up where many videos are open."""
        for source in self._segments_used:
            source.forget_before(time)
        self._recent.clear()

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]:
        start, end = max(start, 0), min(end, self._duration())
        return self._source.fetch_spans(start, end) if start < end else []

    def frames(self, start: float, end: float, *, step: float) -> Iterator[Frame | Gap]:
        def choose(group: Group, last: float) -> list[int]:
            # A group's last picture costs the whole group, and the keyframe just after it costs one picture.
            if group.start < start and group.end < min(start + min(step, _NEAR_SECONDS), end) - EPSILON:
                return []
            return _spaced(group, max(start, last + step), step)

        return self._sample(start, end, choose, ahead=False)

    def keyframes(self, start: float, end: float, *, cadence: float) -> Iterator[Frame | Gap]:
        return self._keyframes(start, end, cadence, with_others=True)

    def keyframes_only(self, start: float, end: float, *, cadence: float) -> Iterator[Frame | Gap]:
        if not (self._settings.ikey_only and self._segments and self._segments.is_one_group_each):
            yield from self._keyframes(start, end, cadence, with_others=False)
            return
        spans = self.fetch_spans(start - TIME_ROUNDING, end)[start > TIME_ROUNDING :]  # the first began earlier
        for place, (begins, ends) in enumerate(spans):
            self.prefetch_first_keyframes(time for time, _ in spans[place : place + 3 * self._settings.prefetch])
            frame = self._keyframe_alone(begins)
            yield from [frame] if frame else self.keyframes(begins, ends, cadence=cadence)

    def cheap_frames(self, times: Sequence[float], *, step: float) -> Iterator[Frame | Gap]:
        if not self._segments:  # a file is scouted in this very rendition, so these are decoded already
            for time in times:
                yield from self.keyframes(time - SLACK, time + SLACK, cadence=self._settings.cadence)
        elif self._segments.is_one_group_each:
            for begins, ends in self.fetch_spans(times[0] - SLACK, times[-1] + 2 * step)[1:]:
                if begins <= times[-1] + SLACK:
                    yield from self.frames(begins, min(ends, begins + 2 * step), step=step)

    def is_one_shot(self, start: float, end: float) -> bool:
        earlier, sizes = self._sizes(start - _EARLIER_SECONDS, start), self._sizes(start, end)
        if len(earlier) < _RUN_PICTURES or len(sizes) < _FEWEST_RUNS * _RUN_PICTURES:
            return False
        runs = np.convolve(sizes, np.ones(_RUN_PICTURES), "valid")
        # A scene that fills the whole stretch is steady within it, and differs only from what came earlier.
        before = np.append(runs[:-_RUN_PICTURES], np.mean(earlier))
        after = np.append(runs[_RUN_PICTURES:], np.mean(sizes))
        return bool(np.all(np.maximum(before, after) <= _STEADY_RATIO * np.minimum(before, after)))

    def _sizes(self, start: float, end: float) -> list[int]:
        """In bytes, of the compressed pictures between the two. Empty if any is missing."""
        sizes: list[int] = []
        for group in self._source.groups(max(start, 0) + EPSILON, end - EPSILON) if end > 2 * EPSILON else ():
            if isinstance(group, Gap):
                return []
            inside = (index for index, time in enumerate(group.times) if start + EPSILON < time < end - EPSILON)
            try:
                sizes += (len(group.payload(index)) for index in inside)
            except ValueError:  # the fast reader's
                return []
        return sizes

    def _keyframes(self, start: float, end: float, cadence: float, *, with_others: bool) -> Iterator[Frame | Gap]:
        # Blind to the window and counted from each keyframe, so that every window picks the same frames.
        def choose(group: Group, last: float) -> list[int]:
            if not self._settings.ikey_only:
                return _spaced(group, _next_tick(group, cadence), cadence)
            chosen = []
            # A keyframe at a tick is always taken, which brings windows that began elsewhere into step.
            at_tick = _next_tick(group, cadence) < group.end - EPSILON and group.end - group.start < cadence * 0.6
            if group.opens_on_key and (at_tick or group.end - last > cadence * 1.05):  # or the next would be too late
                chosen, last = [0], group.start
            if group.end - last > cadence * LATE_KEYFRAME and (with_others or not group.opens_on_key):
                latest = group.end - cadence * (LATE_KEYFRAME - 1) + EPSILON  # after this, a keyframe may do instead
                chosen += [index for index in _spaced(group, last + cadence, cadence) if group.times[index] < latest]
            return chosen

        if end - start <= _FEW_KEYFRAMES * cadence + SLACK and self._keeps_to(cadence, start, end):
            start = yield from self._one_by_one(start, end, cadence)
        yield from self._sample(self._past_spent_segment(start, cadence), end, choose, ahead=True)

    def _keeps_to(self, cadence: float, start: float, end: float) -> bool:
        """Whether keyframes come at just that interval. Then they are all that is searched."""
        seconds = self._segments and self._settings.ikey_only and self._segments.keyframe_interval(start, end)
        return bool(seconds and abs(seconds - cadence) <= SLACK)

    def _one_by_one(self, start: float, end: float, cadence: float) -> Generator[Frame, None, float]:
        """Keyframes without the pictures between them, for as long as that works. Returns where the rest begins."""
        while not self._recent.keyframe_in(end - cadence + SLACK, start):  # after which no other is due in time
            latest = min(end, start + cadence)
            if not (frame := self._recent.keyframe_in(start, latest) or self._next_keyframe_alone(start, latest)):
                return start
            yield frame
            start = frame.time + TIME_ROUNDING
        return end

    def _next_keyframe_alone(self, start: float, end: float) -> Frame | None:
        try:
            group = self._segments and self._segments.next_inner_keyframe(start, end)
            if group and start <= group.start + EPSILON < end:
                return self._recent.keyframe_of(group)
        except ValueError as error:  # the fast reader's, and the ordinary way follows
            log.debug("no keyframe alone after %g s: %r", start, error)
        return None

    def _past_spent_segment(self, start: float, cadence: float) -> float:
        """Once a keyframe is given that lies one cadence before a segment's end, the rest need not be fetched."""
        spans = self.fetch_spans(start, start + cadence) if self._keeps_to(cadence, start, start + SLACK) else []
        if len(spans) < 2:
            return start
        last_due = spans[0][1] - cadence
        return spans[0][1] if self._recent.keyframe_in(last_due - SLACK, min(last_due + SLACK, start)) else start

    @property
    def has_cheap_first_keyframes(self) -> bool:
        return self._segments is None or self._segments.has_cheap_first_keyframes

    def prefetch_first_keyframes(self, times: Iterable[float]) -> None:
        if self._segments:
            self._segments.prefetch_first_keyframes(time + _START_SLACK for time in times)

    def prefetch_segment(self, time: float) -> None:
        if self._segments:
            self._segments.prefetch_segment(time + _START_SLACK)

    def first_keyframe_at(self, time: float) -> Frame | Gap | None:
        if frame := self._keyframe_alone(time):
            return frame
        gap, cadence = None, self._settings.cadence
        for item in self.keyframes(time, time + cadence * LATE_KEYFRAME, cadence=cadence):
            if isinstance(item, Frame):
                return item
            gap = item
        return gap

    def _keyframe_alone(self, time: float) -> Frame | None:
        if known := self._recent.at(time):
            return known
        try:
            if self._segments and (group := self._segments.first_group_at(time + _START_SLACK)):
                return self._recent.keyframe_of(group)
        except ValueError as error:  # the fast reader's, and the ordinary way follows
            log.debug("no first keyframe at %g s: %r", time, error)
        return None

    def _sample(self, start: float, end: float, choose: Choose, *, ahead: bool) -> Iterator[Frame | Gap]:
        latest = -math.inf
        for found in self._sample_from(self._source, max(start, 0), min(end, self._duration()), choose, ahead=ahead):
            # Where the network itself is down, asking for other renditions would only multiply the wait.
            is_offline = isinstance(found, Unfetched) and self.last_error and self.last_error.kind is ErrorKind.NETWORK
            for item in self._filled(found, choose, () if is_offline else self._stand_ins):
                if isinstance(item, Gap):
                    yield item
                elif item.time > latest:
                    latest = item.time
                    yield item

    def _filled(self, item: Frame | Gap, choose: Choose, stand_ins: StandIns) -> Iterator[Frame | Gap]:
        if isinstance(item, Frame) or not stand_ins:
            yield item
            return
        reached = item.start
        try:
            if isinstance(source := stand_ins[0](), SegmentedSource):
                self._segments_used.add(source)
            for found in self._sample_from(source, item.start, item.end, choose, ahead=False):
                if isinstance(found, Frame):
                    reached = found.time
                    yield found
                else:
                    reached = found.end
                    kind = Unfetched if isinstance(found, Unfetched) else type(item)
                    still_lost = kind(start=found.start, end=found.end, reason=item.reason)
                    yield from self._filled(still_lost, choose, stand_ins[1:])
        except SfotError as error:
            log.info("another rendition cannot stand in for %s at %g s: %s", self.name, reached, error)
            yield from self._filled(replace(item, start=reached), choose, stand_ins[1:])

    def _sample_from(
        self, source: GroupSource, start: float, end: float, choose: Choose, *, ahead: bool
    ) -> Iterator[Frame | Gap]:
        if start >= end:
            return
        recent = self._recent if source is self._source else RecentFrames(self._settings.threads)
        sampling = Sampling(source, choose, start, end, self._settings.threads, recent)
        for item in sampling.run(self._duration(), ahead=ahead):
            if isinstance(item, Frame):
                yield item
            elif max(item.start, start) < min(item.end, end):
                yield replace(item, start=max(item.start, start), end=min(item.end, end))


def _next_tick(group: Group, cadence: float) -> float:
    """The first multiple of `cadence` after the picture that precedes the group."""
    frame_seconds = (group.end - group.start) / len(group.times)
    return math.ceil((group.start - frame_seconds + EPSILON) / cadence) * cadence


def _spaced(group: Group, due: float, step: float) -> list[int]:
    """Positions of the group's pictures from `due` on, at least `step` apart, in order of time.

    One that stays on screen for longer than a step is taken even before it is due, or nothing would show it.
    """
    if group.opens_on_key:
        due = max(due, group.start)  # in an open GOP, pictures shown before the keyframe need the GOP before
    chosen = []
    in_order = sorted((time, index) for index, time in enumerate(group.times))
    for (time, index), (replaced_at, _) in pairwise([*in_order, (group.end, 0)]):
        is_held = replaced_at - time > step + EPSILON and time > due - step + EPSILON
        if time >= due - EPSILON or is_held:
            chosen.append(index)
            due = time + step
    return chosen
