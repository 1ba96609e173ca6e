"""Where keyframes are far apart, decodes the pictures between two only if a plate may lie among them.

Every keyframe is scouted, so this holds for edited video too. In any doubt the pictures are decoded.

    on screen    board               plate   fight                 result   day's card   board
    the clock    day 8, hour 5       none    day 8, hour 6         a box    none         day 9
    keyframes  --|------|------|------|------|------|------|------|------|------|------|------|--
    decoded                    [----------]                       [---]
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count

import cv2
import numpy as np

from sfot.clock_log import ClockLog
from sfot.game import (
    CLEAR_CHANGE,
    FIGHT_HOUR,
    LAST_HOUR,
    SHORTEST_DAY_SECONDS,
    ClockReading,
    begins_one_fight,
    rules_out_a_fight,
)
from sfot.records import Gap
from sfot.video import LATE_KEYFRAME, SLACK, TIME_ROUNDING, Frame
from sfot.vision.picture import Picture

SHORTER_THAN_A_SCREEN = 4.2  # seconds; a matchup screen lasts 5 to 6, and its plate about 4.4
_CELLS, _CHANGED_LEVELS, _CHANGED_SHARE = (32, 18), 12, 0.1  # the ghost's row of cards alone is an eighth of the frame


class SparseKeyframes:
    """`undecoded` is told of each stretch that is left out. In an audit it is told too, and nothing is left out."""

    def __init__(
        self,
        log: ClockLog,
        *,
        legible: ClockLog,
        is_audit: bool,
        shows_plate: Callable[[Frame], object],
        undecoded: Callable[[float, float], None],
    ) -> None:
        self._log, self._legible = log, legible
        self._is_audit, self._shows_plate, self._undecoded = is_audit, shows_plate, undecoded
        self.has_met_any = False  # keyframes that are far apart
        self._last: Frame | None = None  # that was given, unless a gap followed it
        self._latest_reading: ClockReading | None = None  # up to that frame, and with a day
        self._before_fight: ClockReading | None = None  # the same, of an earlier hour, until a matchup is found
        self._given: deque[Frame | Gap] = deque(maxlen=2)  # the last two
        self._plate_gone = -math.inf  # of the last matchup found, until the clock shows again
        self._has_fought = False  # the latest reading is of that matchup's fight
        self._day_fought: int | None = None
        self._has_seen_clock = False

    def note_matchup(self, last_seen: float) -> None:
        self._plate_gone, self._day_fought, self._before_fight = last_seen, None, None

    def keyframes(self, start: float, end: float, *, cadence: float) -> Iterator[Frame | Gap]:
        """As `Track.keyframes`."""
        for item in self._keyframes(start, end, cadence):
            self._given.append(item)
            yield item

    def _keyframes(self, start: float, end: float, cadence: float) -> Iterator[Frame | Gap]:
        track = self._log.track
        if not (self._last and 0 <= start - self._last.time <= 2 * SLACK):
            self._last = self._latest_reading = self._before_fight = None
        coming, position = _Lookahead(track.keyframes_only(start, end, cadence=cadence)), start
        while item := coming.peek(0):
            if isinstance(item, Frame) and self._last:
                if item.time - self._last.time > cadence * LATE_KEYFRAME:
                    yield from self._between(self._last, item, coming, cadence)
            else:
                yield from self._unjudged(position, item.time if isinstance(item, Frame) else item.start, cadence)
            coming.drop()
            yield item
            self._last = item if isinstance(item, Frame) else None
            position = item.time + TIME_ROUNDING if isinstance(item, Frame) else item.end
        yield from self._unjudged(position, end, cadence)

    def _unjudged(self, start: float, end: float, cadence: float) -> Iterator[Frame | Gap]:
        """Beside a gap or an edge, where one of the two keyframes is missing."""
        self._latest_reading = self._before_fight = None
        if end - (self._last.time + cadence if self._last else start) > TIME_ROUNDING:
            for item in self._log.track.keyframes(start, end, cadence=cadence):
                self.has_met_any = True
                yield item

    def _between(self, last: Frame, keyframe: Frame, coming: "_Lookahead", cadence: float) -> Iterator[Frame | Gap]:
        """Decode until no plate can lie in the rest."""
        self.has_met_any = True
        items = self._log.track.keyframes(last.time + TIME_ROUNDING, keyframe.time, cadence=cadence)
        while keyframe.time - last.time > cadence * LATE_KEYFRAME:
            if self._holds_no_plate(last, keyframe, coming) or self._is_beside_the_plate(last, keyframe, coming):
                self._undecoded(last.time, keyframe.time)
                if not self._is_audit:
                    return
                break
            if not isinstance(item := next(items, None), Frame):
                yield from filter(None, [item])
                break
            yield (last := item)
        yield from items

    def _holds_no_plate(self, first: Frame, second: Frame, coming: "_Lookahead") -> bool:
        if (here := self._reading(first)) and here.clock.day:
            self._note(here)
        # The frames beside a plate tell when it came, and may show another.
        if self._is_plate(first) or self._is_plate(second):
            self._latest_reading = None
            return False
        if self._stays_quiet(coming):
            return True
        if here and not here.clock.day and (legible := self._with_day(here)):
            self._note(legible)
            return self._stays_quiet(coming)
        # Only an editor's cuts can fit a screen into so short a time. The sizes of the pictures hide a cut between
        # two equally busy scenes, so they are trusted only in video that shows no sign of the game.
        if self._has_seen_clock or second.time - first.time > SHORTER_THAN_A_SCREEN:
            return False
        return _is_same_scene(first, second) and self._log.track.is_one_shot(first.time, second.time)

    def _is_beside_the_plate(self, first: Frame, second: Frame, coming: "_Lookahead") -> bool:
        """A day has one matchup. Other frames show it, and the stretch between these is too short for a second."""
        if not self._before_fight or second.time - first.time > SHORTER_THAN_A_SCREEN or self._is_plate(second):
            return False
        # After a plate, two frames of it are enough to read it. Before one, the next group tells when it came.
        other, later = (self._given[0], second) if self._is_plate(first) else (coming.peek(1), coming.peek(2))
        reading = self._reading(later) if self._is_plate(other) and isinstance(later, Frame) else None
        after = reading and self._with_day(reading)
        return after is not None and begins_one_fight(self._before_fight, after)

    def _is_plate(self, item: Frame | Gap | None) -> bool:
        """Where the clock shows, only one that is fading in at the day's end is looked for."""
        if not isinstance(item, Frame):
            return False
        hour = reading.clock.hour if (reading := self._reading(item)) else None
        may_show = hour in (None, LAST_HOUR) or (hour == FIGHT_HOUR and self._before_fight is not None)
        return may_show and bool(self._shows_plate(item))

    def _note(self, reading: ClockReading) -> None:
        day, is_fight = reading.clock.day, reading.clock.hour == FIGHT_HOUR
        if reading.time > self._plate_gone > -math.inf:
            self._has_fought = reading.time - self._plate_gone <= SHORTEST_DAY_SECONDS
            self._plate_gone = -math.inf
        self._day_fought = self._day_fought or day
        self._has_fought &= is_fight and day == self._day_fought
        self._latest_reading = reading
        if not is_fight:
            self._before_fight = reading

    def _stays_quiet(self, coming: "_Lookahead") -> bool:
        """From the latest reading to a coming keyframe, which may lie past a day's card or a tooltip.

        Only the day shows a cut to the same hour of a later one, so a reading without it proves nothing.
        """
        if not (before := self._latest_reading):
            return False
        readings = [before]
        for place in count():
            frame = coming.peek(place)
            if not isinstance(frame, Frame) or frame.time - before.time > SHORTEST_DAY_SECONDS:
                break
            if reading := self._reading(frame):
                if not is_quiet(readings[-1], reading, has_fought=self._has_fought):
                    break
                readings.append(reading)
                is_next_day = before.clock.hour == FIGHT_HOUR != reading.clock.hour
                if reading.clock.day or is_next_day:
                    break
        farthest = next(filter(None, map(self._with_day, reversed(readings[1:]))), None)
        return farthest is not None and is_quiet(before, farthest, has_fought=self._has_fought)

    def _reading(self, frame: Frame) -> ClockReading | None:
        reading = self._log.in_scouted(frame)
        self._has_seen_clock |= reading is not None
        return reading if reading and reading.clock.hour is not None else None

    def _with_day(self, reading: ClockReading) -> ClockReading | None:
        """From the legible rendition if need be, where a keyframe costs far less than the groups that it rules out."""
        if reading.clock.day:
            return reading
        legible = self._legible.in_first_keyframe(reading.time)
        return legible if legible and legible.clock.day and legible.clock.hour == reading.clock.hour else None


def is_quiet(first: ClockReading, second: ClockReading, *, has_fought: bool) -> bool:
    """Whether no matchup screen can lie between, even if the video was cut there."""
    one, other = first.clock, second.clock
    if one.hour == other.hour == FIGHT_HOUR:
        # What looks like a result may be a cut to another run.
        fall = 0 if one.prestige is None or other.prestige is None else abs(one.prestige - other.prestige)
        if one.wins != other.wins or fall >= CLEAR_CHANGE:
            return False
    return rules_out_a_fight(first, second, has_fought=has_fought)


def _is_same_scene(first: Frame, second: Frame) -> bool:
    one, other = (
        cv2.resize(Picture.from_frame(frame.picture).luma, _CELLS, interpolation=cv2.INTER_AREA)
        for frame in (first, second)
    )
    return bool(np.mean(cv2.absdiff(one, other) > _CHANGED_LEVELS) <= _CHANGED_SHARE)


class _Lookahead:
    def __init__(self, items: Iterator[Frame | Gap]) -> None:
        self._items = items
        self._held: deque[Frame | Gap] = deque()

    def peek(self, place: int) -> Frame | Gap | None:
        while len(self._held) <= place and (item := next(self._items, None)):
            self._held.append(item)
        return self._held[place] if place < len(self._held) else None

    def drop(self) -> None:
        self._held.popleft()
