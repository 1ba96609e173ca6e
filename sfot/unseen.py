"""Finds the fights that the clock shows and the scout missed. Every day of a run ends in one, so no labels are needed.

`sfot.game` judges; this chooses where to look. It reads the clock at segments' starts as the scout passes, and looks
closer only where a fight began and no plate was found.
"""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise, zip_longest

from sfot import game
from sfot.clock_log import ClockLog
from sfot.errors import ErrorKind, SfotError
from sfot.game import FIGHT_HOUR, ClockReading
from sfot.records import Gap, Still, UnseenFight
from sfot.segment_starts import SegmentStarts
from sfot.stills import still_of
from sfot.video import KEYFRAME_SECONDS, MAX_LEAD, SLACK, TIME_ROUNDING, Frame, Position, Video, Waiting, recorded_past
from sfot.vision.verdict import Matchup

log = logging.getLogger(__name__)

# All in seconds.
LONGEST_STRETCH = 60  # where the clock is away for longer, nothing is said
_SEGMENT = 10
_LONGEST_BETWEEN_STARTS = LONGEST_STRETCH + 2 * _SEGMENT
_SCREEN = 7  # a matchup screen, with the wait for a keyframe
_FLASH = 1  # the clock still shows for so long under a screen that fades in
_LATE_PLATE = 14  # the fight's hour may show before its plate does
_PAST_THE_END = 25  # of a window. The next one's first detection waits longer than this anyway.
_LONGEST_DAY = 600  # an older reading is hardly of the same day

MOST_STILLS = 16  # in a result; each is about 70 kB

Scout = Callable[[float, float], Iterable[Matchup | Gap | Position]]
Reread = Callable[[float, float], Iterable[Matchup | Frame]]


class UnseenFights:
    """Those that begin in [start, end). `scout` searches a stretch as any window is, and `reread` the legible way.

    `reread` also gives the frames that it searched, the last first.
    """

    def __init__(
        self,
        video: Video,
        window: tuple[float, float],
        starts: SegmentStarts,
        clocks: tuple[ClockLog, ClockLog],
        *,
        scout: Scout,
        reread: Reread,
        keeps_stills: bool = False,
    ) -> None:
        self._video, (self._start, self._end), self._starts = video, window, starts
        (self._small, self._legible), self._scout, self._reread = clocks, scout, reread
        self._read_until = self._start
        self._latest: ClockReading | None = None  # that shows an hour
        self._suspects: list[tuple[ClockReading, ClockReading]] = []
        self._last_plate = -math.inf
        self._gaps: list[Gap] = []
        self._unseen: dict[UnseenFight, list[Still]] = {}
        self._keeps_stills = keeps_stills

    def besides(self, days_found: dict[float, int]) -> tuple[UnseenFight, ...]:
        """Without those whose plate came after all. `days_found` has the detections' days, by their times."""
        return tuple(
            fight for fight in self._unseen if not any(fight.is_at(time, day) for time, day in days_found.items())
        )

    def stills_of(self, fights: Iterable[UnseenFight]) -> tuple[Still, ...]:
        """Each fight's likeliest to show its matchup screen comes before any fight's second."""
        in_turn = chain.from_iterable(zip_longest(*(self._unseen[fight] for fight in fights)))
        return tuple(filter(None, in_turn))[:MOST_STILLS]

    def watch(self, items: Iterable[Matchup | Gap | Position]) -> Iterator[Matchup | Gap | Position]:
        """Pass on the scout's items, and in their order the matchups that a second search finds."""
        for item in items:
            if isinstance(item, Matchup):
                yield from self._settle(until=item.detection.time - _LATE_PLATE)
                self._suspects.clear()
                self._last_plate = item.detection.time
            elif isinstance(item, Gap):
                self._gaps.append(item)
            elif not isinstance(item, Waiting) and item.time > self._start:
                self._read_up_to(item.time)
                yield from self._settle(until=item.time - _LATE_PLATE - _SCREEN)
            yield item
        try:
            yield from self._read_past_the_end()
            yield from self._settle(until=math.inf)
        except SfotError as error:  # it lies past the chunk's end, and the chunk is whole without it
            if error.kind is ErrorKind.STOPPED:
                raise
            log.warning("the clock after %g s could not be read: %s", self._end, error)

    def _read_up_to(self, position: float) -> None:
        """Only the readings that cost no download: those made already, and that of the segment just scouted."""
        for time in self._starts.between(self._read_until, position + TIME_ROUNDING):
            is_wanted = self._starts.is_probe_time(time) or self._may_begin_by(time)
            if self._small.was_read(time) or (is_wanted and self._small.is_at_hand(time)):
                self._note(self._small.at(time))
            elif is_wanted and position < min(time + MAX_LEAD, self._end):
                break  # its first keyframe is still to come
            self._read_until = time

    def _may_begin_by(self, time: float) -> bool:
        """Whether a fight may yet be seen to begin: the clock showed an earlier hour lately, or is not read yet."""
        since, hour = (self._latest.time, self._latest.clock.hour) if self._latest else (self._start, None)
        return hour != FIGHT_HOUR and time - since <= _LONGEST_BETWEEN_STARTS

    def _read_past_the_end(self) -> Iterator[Waiting]:
        self._read_up_to(self._end)
        if not self._latest:
            self._read_before_the_start(self._end)
        limit = self._end + _PAST_THE_END
        while self._latest and self._latest.time < self._end and self._may_begin_by(self._end):
            if later := self._starts.between(self._read_until, limit):
                self._read_until = later[0]
                self._note(self._small.at(later[0]))
            elif self._video.is_growing and self._video.duration <= limit and not self._video.overdue_seconds:
                yield from self._wait_past(self._video.duration)
            else:
                break

    def _read_before_the_start(self, time: float) -> None:
        """Back to an hour from before any fight that may be this window's."""
        readings: list[ClockReading] = []
        for earlier in reversed(self._starts.between(time - _LONGEST_BETWEEN_STARTS, self._start)):
            if (reading := self._small.at(earlier)) and reading.clock.hour is not None:
                readings.insert(0, reading)
                if earlier <= self._start - _SCREEN:
                    break
        self._latest = readings[0] if readings else None
        for reading in readings[1:]:
            self._note(reading)

    def _note(self, reading: ClockReading | None) -> None:
        if not reading or reading.clock.hour is None:
            return
        if not self._latest:
            self._read_before_the_start(reading.time)
        latest, self._latest = self._latest, reading
        if latest and game.suggests_a_fight(latest, reading) and self._last_plate < latest.time - _SCREEN:
            self._suspects.append((latest, reading))

    def _settle(self, *, until: float) -> Iterator[Matchup | Waiting]:
        while self._suspects and self._suspects[0][1].time <= until:
            first, second = self._suspects.pop(0)
            yield from self._wait_past(second.time + _LATE_PLATE)
            if stretch := self._narrowed(first, second):
                yield from self._search_again(*stretch)

    def _narrowed(self, first: ClockReading, second: ClockReading) -> tuple[float, float] | None:
        """By segments' starts and then by keyframes, so that neighbouring windows arrive at the same stretch."""
        between = self._starts.between(max(first.time, second.time - 2 * LONGEST_STRETCH), second.time - MAX_LEAD)
        timed = [reading for reading in self._small.at_each(between) if reading.clock.hour is not None]
        for before, after in pairwise([first, *timed, second]):
            if game.suggests_a_fight(before, after) and after.time - before.time <= _LONGEST_BETWEEN_STARTS:
                return self._screen_stretch(before, after)
        return None

    def _screen_stretch(self, before: ClockReading, after: ClockReading) -> tuple[float, float] | None:
        """Reads on only until the clock is back for good, as each further segment costs a download or a decoding."""
        stretch = None
        for _, stop in self._small.track.fetch_spans(after.time, after.time + _LATE_PLATE):
            readings = [before, *self._small.in_keyframes(before.time + SLACK, stop)]
            stretch = game.screen_stretch(readings)
            if stretch and any(time > stretch[1] and clock.hour is not None for time, clock in readings):
                break
        return stretch

    def _search_again(self, start: float, end: float) -> Iterator[Matchup]:
        is_near = start - _FLASH < self._end and self._start < end
        is_unscanned = any(gap.start < end and start < gap.end for gap in self._gaps)
        if not is_near or is_unscanned or end - start > LONGEST_STRETCH or self._is_a_neighbours(start, end):
            return
        if (day := self._day(start, end)) is None:
            return
        still_shown = self._small.in_keyframes(start + SLACK, min(start + KEYFRAME_SECONDS, end) + SLACK)
        last_shown = max([start, *(reading.time for reading in still_shown)])
        frames: list[Frame] = []
        for item in self._reread(last_shown, end):
            if isinstance(item, Matchup):
                if self._start <= item.detection.time < self._end:
                    yield item
                return
            # The screen lies at the stretch's end, or at its start if the clock stayed away during the fight.
            frames = [*frames[:1], *frames[1:][-1:], item]
        if self._start <= max(start, end - _SCREEN) < self._end:
            fight = UnseenFight(start=round(max(0, start - _FLASH), 2), end=round(end, 2), day=day)
            is_wanted = self._keeps_stills and len(self._unseen) < MOST_STILLS
            self._unseen[fight] = self._stills(frames, last_shown, end) if is_wanted else []

    def _stills(self, frames: list[Frame], start: float, end: float) -> list[Still]:
        """Those in which the clock shows after all, too faintly for the scout, come last."""
        frames = self._with_one_more(frames, start, end)
        return [still_of(frame) for frame in sorted(frames, key=lambda frame: len(self._legible.in_frames([frame])))]

    def _with_one_more(self, frames: list[Frame], start: float, end: float) -> list[Frame]:
        """A lone frame is joined by the keyframe before it, if that has been fetched with it."""
        if len(frames) > 1:
            return frames
        track, until = self._legible.track, frames[0].time if frames else end - KEYFRAME_SECONDS
        spans = track.fetch_spans(max(start + SLACK, until - KEYFRAME_SECONDS - SLACK), until + SLACK)[-1:]
        last = until - SLACK if frames else until + SLACK
        earlier = (item for first, _ in spans for item in track.keyframes(first, last, cadence=KEYFRAME_SECONDS))
        return frames + [item for item in earlier if isinstance(item, Frame)]

    def _is_a_neighbours(self, start: float, end: float) -> bool:
        """Whether the scout finds its plate, or a gap, just outside the window."""
        outside = ((start - _SCREEN, self._start), (self._end, end + _SCREEN))
        items = (item for first, last in outside if max(0, first) < last for item in self._scout(first, last))
        return any(isinstance(item, Matchup | Gap) for item in items)

    def _day(self, start: float, end: float) -> int | None:
        if day := self._day_from_earlier_reading(start, end):
            return day
        readings: dict[float, ClockReading] = {}  # by time, so that a picture read twice counts once
        for more in self._looks_beside(start, end):
            readings |= {round(reading.time, 1): reading for reading in more}
            if day := game.day_of_fight([readings[time] for time in sorted(readings)], start + SLACK, end - SLACK):
                return day
        return None

    def _day_from_earlier_reading(self, start: float, end: float) -> int | None:
        """The day's first hours were read for the result of the fight before, which saves one legible picture."""
        known = list(filter(self._legible.was_read, self._starts.between(start - _LONGEST_DAY, start)))[-1:]
        after = self._starts.between(end - SLACK, end + _LATE_PLATE)[:1]
        readings = self._legible.at_each(known + after) if known else []
        is_in_fight = bool(readings) and readings[-1].clock.hour == FIGHT_HOUR
        return game.day_of_fight(readings, start + SLACK, end - SLACK) if is_in_fight else None

    def _looks_beside(self, start: float, end: float) -> Iterator[list[ClockReading]]:
        """In the legible rendition, the cheapest first."""
        before = self._starts.between(start - 2 * _SEGMENT, start + SLACK)
        after = self._starts.between(end - SLACK, end + _LATE_PLATE)
        yield self._legible.at_each(before[-1:] + after[:1])
        yield self._legible.at_each(before + after)
        yield self._legible.in_keyframes(start - KEYFRAME_SECONDS - SLACK, end + KEYFRAME_SECONDS + SLACK)

    def _wait_past(self, time: float) -> Iterator[Waiting]:
        for waiting in recorded_past(self._video, time, min(self._read_until, self._end)):
            if self._video.overdue_seconds:  # the stream may have broken off
                break
            yield waiting
