"""Follows one fight on the clock, from its plate to its result. `sfot.game` judges; this chooses where to look.

A fight on day 8, with segments of 10 s. Each `|` is a segment's start, where reading the clock is cheapest.

    on screen    board       plate     fight              result   day's card   board
    the clock    day 8       none      day 8, hour 6      a box    none         day 9
                 hour 5                5 wins             more                  hour 0
    segments   --|---------|-------|---------|---------|---------|---------|---------|---------|--
                             ^      ^                     ^                          ^
                 detection.time     plate_gone            decided                    fight_end
    looked at      [ the day and the wins ]           [ last frames ]                [ next day ]

1. `read_opening` takes the day and the wins from both sides of the plate, and the boards from just after it.
2. `fight_end` is the first segment's start at which the scout sees another hour.
3. `conclude` takes the winner from the next day's clock, or else from the fight's last frames, and then goes back to
   the first frame that shows the result. With one rendition, the readings that skipping has made are often enough.

The scouting rendition tells when the fight ends, and only the legible one is believed on who won.
Each step looks at the cheapest pictures first, and at more only if those leave the matter open.
"""

import logging
import math
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any

from sfot import game
from sfot.clock_log import ClockLog
from sfot.errors import ErrorKind, SfotError
from sfot.fight_boards import BoardsSeen, FightBoards
from sfot.game import FIGHT_HOUR, ClockBeforeFight, ClockReading
from sfot.records import BOARD_FIELDS, Detection, Winner
from sfot.segment_starts import SegmentStarts
from sfot.video import KEYFRAME_SECONDS, SLACK, TIME_ROUNDING, keyframe_stops

logger = logging.getLogger(__name__)

# All in seconds.
LONGEST_WAIT = 300  # from the plate to the next day; a fight lasts up to 120, and Continue may wait
_NEAR_PLATE = 14  # a segment and a little: on each side of the plate, this holds a segment's start
_FADE_IN = 1  # so long before the plate's time, its flash may already hide the clock
_KEYFRAMES_BEFORE_PLATE = 3 * KEYFRAME_SECONDS
_OPENING = 25  # after the plate: two segments' starts, in case the first shows no clock
_ENDING = 28  # after the last segment's start that shows the fight, its last frame lies within this
_NEXT_DAY = 35  # the next day is read for so long, since the stash or a tooltip can cover the clock
_BESIDE_LAST_KEYFRAME, _FINE_STEP = 1, 0.5  # a result that only one keyframe shows gets its second reading here

_SEGMENTS_IN_A_SKIP = 3  # from one probe time to the next


class Fight:
    def __init__(
        self,
        detection: Detection,
        plate_gone: float,
        previous_plate: float,
        segment_starts: SegmentStarts,
        scout: ClockLog,
        legible: ClockLog,
        boards: FightBoards | None = None,
    ) -> None:
        self.detection = detection
        self.opening_ends = plate_gone + _OPENING
        self.is_cut_off = False  # the video ended before we saw the result
        self.is_unfetched = False  # a download failed that might have shown it
        self._plate_gone, self._segment_starts, self._scout, self._legible = plate_gone, segment_starts, scout, legible
        self._previous_plate, self._next_plate = previous_plate, math.inf  # what lies beyond them is of other fights
        self._readings: dict[float, ClockReading] = {}  # in the legible rendition
        self._before = ClockBeforeFight()
        self._boards, self._boards_seen = boards, BoardsSeen()

    def read_opening(self) -> None:
        """Read the day, the wins and the boards. It looks no further than `opening_ends`."""
        for readings in self._looks_around_plate():
            self._add(readings)
            self._before = self._clock_before_fight()
            if self._before.wins is not None:
                break
        self.detection = replace(self.detection, day=self._before.day, wins=self._before.wins)
        self._read_boards(self.opening_ends)

    def is_over_by(self, time: float) -> bool:
        """Call it as the scout passes, and the readings that `conclude` needs cost no download of their own."""
        if self._before.wins is None or time > self._plate_gone + LONGEST_WAIT:
            return time >= max(
                [self._boards_seen.last_picture, *self._readings]
            )  # until then, another plate may claim them
        passed = self._segment_starts.between(max(self._plate_gone, time - KEYFRAME_SECONDS), time + TIME_ROUNDING)
        return any(map(self._shows_another_hour, passed))

    def last_look(self, next_plate: float) -> float:
        """How far `conclude` may look, by what is recorded so far."""
        if self._before.wins is None:
            return self._plate_gone
        limit = min(next_plate, self._plate_gone + LONGEST_WAIT)
        return min(limit, self._fight_end(limit) + _NEXT_DAY)

    def early_result(self, video_end: float) -> Detection | None:
        """The detection with its result, if a growing video shows that already. It changes nothing for `conclude`."""
        if self._before.wins is None:
            return None
        newest = self._scout.in_keyframes(video_end - KEYFRAME_SECONDS - SLACK, video_end)[-1:]
        if _in_fight(newest) and not self._winner_scouted(newest[0]):
            return None
        trial = copy(self)
        trial._readings = dict(self._readings)
        found = trial.conclude(video_end)
        return found if found.winner else None

    def conclude(self, video_end: float, next_plate: float = math.inf) -> Detection:
        self._next_plate = next_plate
        if any(reading.time >= next_plate for reading in self._readings.values()):
            self._before = self._clock_before_fight()
        if self._boards_seen.last_picture >= next_plate:
            self._read_boards(next_plate)
        found = replace(self.detection, day=self._before.day, wins=self._before.wins)
        limit = min(next_plate, self._plate_gone + LONGEST_WAIT)
        try:
            found = self._with_result(found, video_end, limit)
        except SfotError as error:  # it may lie past the chunk's end, and the chunk is whole without it
            if error.kind is ErrorKind.STOPPED:
                raise
            logger.warning("the result of the fight at %g s could not be read: %s", found.time, error)
            self.is_unfetched = True
            return found
        since = found.time - game.SHORTEST_DAY_SECONDS
        missed_a_reading = self._scout.missed_any(since, limit) or self._legible.missed_any(since, limit)
        self.is_unfetched = (missed_a_reading and not found.winner) or self._boards_seen.is_unfetched
        return found

    def _read_boards(self, until: float) -> None:
        """Early in the fight, before cards are destroyed or changed, and so that a live result need not wait."""
        if not self._boards or not self._readings:  # without a clock, nothing tells that a picture is of the fight
            return
        self._boards_seen = self._boards.read(self._before.day, self._plate_gone, until)
        seen = self._boards_seen.boards
        fields: dict[str, Any] = {name: seen and getattr(seen, name) for name in BOARD_FIELDS}
        self.detection = replace(self.detection, **fields)

    def _looks_around_plate(self) -> Iterator[list[ClockReading]]:
        begins, gone, track = self.detection.time, self._plate_gone, self._legible.track
        before = self._segment_starts.between(begins - _NEAR_PLATE, begins - _FADE_IN)
        after = self._segment_starts.between(gone, self.opening_ends)
        just_before = begins - _KEYFRAMES_BEFORE_PLATE, begins
        just_after = gone + SLACK, gone + game.SHORTEST_FIGHT_SECONDS + SLACK
        # Most videos without a clock end here, having fetched nothing more.
        if not any(map(self._scout.at, before[-1:] + after)) and not self._scout.in_keyframes(*just_before):
            return
        if track.has_cheap_first_keyframes:
            with_clock = (time for time in reversed(before) if self._scout.at(time))
            yield self._legible.at_each([*islice(with_clock, 1), *after[:1]])
        spans = track.fetch_spans(*just_before) + track.fetch_spans(*just_after)
        for start, end in sorted(spans, key=lambda span: abs(sum(span) - begins - gone)):  # nearest the plate first
            yield self._legible.in_keyframes(start, end)
        if track.has_cheap_first_keyframes:
            earlier = self._segment_starts.between(begins - game.SHORTEST_DAY_SECONDS, begins - _FADE_IN)
            yield self._legible.at_each(earlier + after)

    def _clock_before_fight(self) -> ClockBeforeFight:
        begins = self.detection.time
        before, after = self._known(self._previous_plate, begins), self._known(begins, self._next_plate)
        return game.clock_before_fight(before, after, self._plate_gone)

    def _with_result(self, found: Detection, video_end: float, limit: float) -> Detection:
        if self._before.wins is None:
            self.is_cut_off = bool(self._readings) and video_end < min(limit, self._plate_gone + _NEAR_PLATE)
            return found
        fighting, next_day = self._split_at_fight_end(limit)
        if self._scout is not self._legible:  # whose segments are worth fetching only as far as the result
            undecided = (time for time in reversed(fighting) if not self._winner_scouted(self._scout.at(time)))
            self._scout.track.prefetch_segment(next(undecided, self._plate_gone))  # the result first shows in this one
        if result := self._result(fighting, next_day, limit):
            winner, decided = result
            return replace(found, winner=winner, decided=round(decided, 2))
        self.is_cut_off = video_end < min(limit, next_day[0] + _NEXT_DAY if next_day else math.inf)
        return found

    def _fight_end(self, limit: float) -> float:
        """Infinite if it is not seen by `limit`."""
        for time in self._segment_starts.between(self._plate_gone, limit):
            in_reach = self._segment_starts.between(time, time + game.SHORTEST_DAY_SECONDS)
            was_skipped = not self._scout.was_read(time) and any(map(self._scout.was_read, in_reach))
            if not was_skipped and self._shows_another_hour(time):
                return time
        return math.inf

    def _split_at_fight_end(self, limit: float) -> tuple[list[float], list[float]]:
        """The segments' starts up to the last that shows the fight's hour, and the first few of the next day."""
        times, fight_end = self._segment_starts.between(self._plate_gone, limit), self._fight_end(limit)
        fighting = [time for time in times if time < fight_end]
        self._scout.prefetch(fighting[-_SEGMENTS_IN_A_SKIP - 1 :])
        while fighting and self._scout.hour_at(fighting[-1]) != FIGHT_HOUR:
            if self._shows_another_hour(last := fighting.pop()):  # it had been skipped
                fight_end = last
        return fighting, [time for time in times if fight_end <= time <= fight_end + _NEXT_DAY]

    def _result(self, fighting: list[float], next_day: list[float], limit: float) -> tuple[Winner, float] | None:
        ends_after = max([self._plate_gone + SLACK, *fighting])
        ends_by = min([limit, ends_after + _ENDING, *next_day[:1]])
        for readings in self._looks_for_result(next_day, ends_after, ends_by):
            self._add(readings)
            if result := game.result_of(self._before, self._known(self._plate_gone)):
                winner, shown_at = result
                return winner, self._first_shown(winner, shown_at, fighting, ends_by)
        # The next day's readings may reach into a fight whose plate the scout has not come to yet.
        if in_fight := _in_fight(self._known(self._plate_gone, min(next_day, default=math.inf))):
            last = in_fight[-1]
            following = next((each for each in self._known(last.time) if each.clock.day is not None), None)
            if following and game.ended_the_run(self._before, last, following):
                return "ghost", last.time
        return None

    def _looks_for_result(
        self, next_day: list[float], ends_after: float, ends_by: float
    ) -> Iterator[list[ClockReading]]:
        log = self._legible
        at_hand = log.read_so_far([ends_after, *next_day[:1]])
        if log is self._scout and game.result_of(self._before, at_hand):
            yield at_hand
        if log.track.has_cheap_first_keyframes and len(next_day) >= game.READINGS_NEEDED:
            yield log.at_each(next_day[: game.READINGS_NEEDED])
        elif next_day:
            yield log.in_keyframes(next_day[0], next_day[0] + game.READINGS_NEEDED * KEYFRAME_SECONDS + SLACK)
        if any(reading.clock.day == (self._before.day or 0) + 1 for reading in self._readings.values()):
            yield log.at_each(next_day)
        # The result may be on screen for three seconds, and no next day follows the end of a run.
        if last := self._last_keyframes_of_fight(ends_after, ends_by):
            just_after = last[-1].time + SLACK
            yield last if log is self._scout else log.in_keyframes(last[0].time, just_after)
            yield log.in_frames(log.track.frames(just_after, just_after + _BESIDE_LAST_KEYFRAME, step=_FINE_STEP))
            if self._winner_scouted(last[-1]):
                just_before = last[-1].time - _BESIDE_LAST_KEYFRAME, last[-1].time - SLACK
                yield log.in_frames(log.track.frames(*just_before, step=_FINE_STEP))
        yield log.at_each(next_day)

    def _last_keyframes_of_fight(self, start: float, end: float) -> list[ClockReading]:
        """As the scout sees them."""
        in_fight: list[ClockReading] = []
        for span in self._scout.track.fetch_spans(start, end):
            if not (more := _in_fight(self._scout.in_keyframes(*span))):
                break
            in_fight += more
        if any(map(self._winner_scouted, in_fight)):  # the screen that follows can pass for a dial, with nothing on it
            in_fight = [each for each in in_fight if (each.clock.wins, each.clock.prestige) != (None, None)]
        return in_fight[-game.READINGS_NEEDED :]

    def _first_shown(self, winner: Winner, time: float, fighting: list[float], ends_by: float) -> float:
        """Go back from a `time` that shows the result: by segments' starts, and then by the scout's keyframes."""
        earlier = [each for each in fighting if each < time - SLACK]
        while earlier and self._winner_scouted(self._scout.at(earlier[-1])) == winner:
            time = earlier.pop()
        last_in_fight = max([self._plate_gone, *earlier])
        for start, end in self._scout.track.fetch_spans(last_in_fight + SLACK, min(time, ends_by)):
            for stop in [*keyframe_stops(start, end), end]:
                in_fight = _in_fight(self._scout.in_keyframes(start, stop))
                if showing := [reading.time for reading in in_fight if self._winner_scouted(reading) == winner]:
                    return showing[0]
            if not in_fight:
                break
            last_in_fight = in_fight[-1].time
            if last_in_fight < end - KEYFRAME_SECONDS - SLACK:  # the fight ended inside this segment
                break
        # Where the change is too small for the scout to see, the fight's last picture is known to hold the result.
        is_next_day = time >= ends_by - SLACK
        return last_in_fight if is_next_day and earlier else time

    def _winner_scouted(self, reading: ClockReading | None) -> Winner | None:
        """For a reading in the scouting rendition, whose day is too small to read and whose wins often are."""
        if not reading:
            return None
        wins = self._before.wins if reading.clock.wins is None else reading.clock.wins
        return game.winner_shown(self._before, replace(reading.clock, day=self._before.day, wins=wins))

    def _shows_another_hour(self, time: float) -> bool:
        return self._scout.hour_at(time) not in (None, FIGHT_HOUR)

    def _add(self, readings: list[ClockReading]) -> None:
        """By the tenth of a second, so that a picture read twice counts once."""
        self._readings |= {round(reading.time, 1): reading for reading in readings}

    def _known(self, after: float, before: float = math.inf) -> list[ClockReading]:
        inside = (reading for reading in self._readings.values() if after < reading.time < before)
        return sorted(inside, key=lambda reading: reading.time)


def _in_fight(readings: list[ClockReading]) -> list[ClockReading]:
    return [reading for reading in readings if reading.clock.hour == FIGHT_HOUR]
