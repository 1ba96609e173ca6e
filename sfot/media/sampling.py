"""Decode the chosen pictures of one window: by the shortcut, and the ordinary way wherever that fails.

The shortcut demuxes with our own reader, starts afresh at each keyframe and skips what it does not need. The ordinary
way is a player's: FFmpeg demuxes, and one decoder takes every packet in turn. Only it may call a picture undecodable.
"""

import logging
import math
from collections.abc import Callable, Generator, Iterable, Iterator

from sfot.errors import SfotError
from sfot.media.decoding import Decoder, Lost
from sfot.media.groups import LONGEST_HOLD_SECONDS, Group, GroupSource, breaks_decoding
from sfot.media.recent import RecentFrames
from sfot.records import Gap
from sfot.video import EPSILON, Frame

log = logging.getLogger(__name__)

UNDECODABLE = "the video cannot be decoded"
_RUN_UPS = (0.01, 5, 30)  # seconds; with intra refresh, a picture is whole only a while after decoding begins
_TORN_END_SECONDS = 1

Choose = Callable[[Group, float], list[int]]  # from the time of the last picture chosen to positions in the group


class Sampling:
    def __init__(
        self, source: GroupSource, choose: Choose, start: float, end: float, threads: int, recent: RecentFrames
    ) -> None:
        self._source, self._recent = source, recent
        self._choose = choose
        self._start, self._end = start, end
        self._threads = threads
        self._last = -math.inf  # the time of the last picture chosen
        self._given = -math.inf  # and of the last one yielded
        self._restart = start, self._last  # the latest keyframe's time, and `_last` as it was there
        self._undamaged = True

    def run(self, duration: float, *, ahead: bool) -> Iterator[Frame | Gap]:
        """A recording may begin before its first whole picture, and break off inside its last. Neither is a gap."""
        lead_in: list[Gap] = []
        for item in self._items(ahead):
            if isinstance(item, Gap) and item.reason == UNDECODABLE:
                if self._undamaged and self._given == -math.inf and item.start < LONGEST_HOLD_SECONDS:
                    lead_in.append(item)
                    continue
                if 0 < duration - _TORN_END_SECONDS <= item.start:
                    continue
            if lead_in and (isinstance(item, Gap) or min(lead_in[-1].end, item.time) > LONGEST_HOLD_SECONDS):
                yield from lead_in
            lead_in = []
            yield item
        yield from lead_in

    def _items(self, ahead: bool) -> Iterator[Frame | Gap]:
        position, span = self._start, 0.0
        while position < self._end and not (yield from self._by_shortcut(position, ahead)):
            key, self._last = self._restart
            # One damaged keyframe costs one group. Where the shortcut keeps failing, it is tried ever more rarely.
            span = 2 * span + 1 if key <= position + EPSILON else 0
            position = yield from self._ordinarily(key, max(key, position) + span)

    def _by_shortcut(self, position: float, ahead: bool) -> Generator[Frame | Gap, None, bool]:
        """False at the first picture that it fails to give."""
        self._restart = position, self._last
        try:
            for item in self._skipping(self._source.groups(position, self._end, ahead=ahead)):
                if isinstance(item, Lost):
                    return False
                if isinstance(item, Frame):
                    self._given = item.time
                    self._recent.keep(item)
                yield item
        except SfotError:
            raise
        except Exception as error:
            log.debug("the shortcut failed at %g s: %r", self._restart[0], error)
            return False
        return True

    def _skipping(self, groups: Iterable[Group | Gap]) -> Iterator[Frame | Gap | Lost]:
        decoder, has_key = Decoder(self._threads), False
        for group in groups:
            if isinstance(group, Gap):
                yield from decoder.drain()
                has_key, self._restart = False, (group.end, self._last)
                yield group
                continue
            if group.opens_on_key or not has_key:
                yield from decoder.drain()
                has_key, self._restart = group.opens_on_key, (group.start, self._last)
            if not has_key:
                yield Lost(group.start, group.end)
            wanted = self._wanted(group)
            if group.opens_on_key and wanted == [0]:
                yield self._recent.keyframe_of(group) or Lost(group.start, group.end)
                wanted = []
            while group.opens_on_key and wanted and (known := self._recent.at(group.times[wanted[0]])):
                yield known
                del wanted[0]
            yield from decoder.decode(group, wanted)
        yield from decoder.drain()

    def _ordinarily(self, key: float, until: float) -> Generator[Frame | Gap, None, float]:
        """From `key` to the first keyframe after `until`, whose time is returned."""
        origin, last = key, self._last
        for run_up in _RUN_UPS:
            decoder, self._last = Decoder(self._threads), last
            lost_from: float | None = key  # while pictures are being lost, where the next gap begins
            passage = _Passage(self._source.groups(max(0, origin - run_up), self._end, ordinary=True), until)
            begun = False
            for item in self._decoding(passage, decoder, key):
                if isinstance(item, Lost):
                    if not (begun or decoder.gave_pictures or passage.is_cut_off or run_up == _RUN_UPS[-1]):
                        break
                    self._undamaged &= not decoder.met_damage
                    first = item.time if lost_from is None else lost_from
                    item = Gap(start=first, end=item.group_end, reason=UNDECODABLE)
                if isinstance(item, Frame):
                    self._given, lost_from = item.time, None
                else:
                    lost_from = item.end
                begun = True
                yield item
            else:
                break
            origin = passage.start
        return passage.end

    def _decoding(self, groups: Iterable[Group | Gap], decoder: Decoder, key: float) -> Iterator[Frame | Gap | Lost]:
        for group in groups:
            if isinstance(group, Gap):
                if breaks_decoding(group):
                    yield from decoder.finish()
                if group.end > key + EPSILON:
                    yield group
            else:
                yield from decoder.decode(group, self._wanted(group) if group.end > key + EPSILON else [])
        yield from decoder.finish()

    def _wanted(self, group: Group) -> list[int]:
        if chosen := self._choose(group, self._last):
            self._last = group.times[chosen[-1]]
        times = group.times
        return [i for i in chosen if self._start <= times[i] + EPSILON < self._end and times[i] > self._given]


class _Passage:
    """The groups before the first keyframe after `until`."""

    def __init__(self, groups: Iterable[Group | Gap], until: float) -> None:
        self._groups, self._until = groups, until
        self.start = math.inf
        self.end = math.inf
        self.is_cut_off = False  # by a gap or the video's beginning, so a longer run-up would not help

    def __iter__(self) -> Iterator[Group | Gap]:
        for group in self._groups:
            if isinstance(group, Group) and group.opens_on_key and group.start > self._until + EPSILON:
                self.end = group.start
                return
            self.start = min(self.start, group.start)
            self.is_cut_off |= breaks_decoding(group) or group.start <= EPSILON
            yield group
