"""Follows one fight on the clock, from its plate to its result. `sfot.game` judges; this chooses where to look.

The scouting rendition tells when the fight ends, and only the legible one is believed on who won.
Each step looks at the cheapest pictures first, and at more only if those leave the matter open.
"""

import logging
import math
from collections.abc import Iterator
from copy import copy
from dataclasses import replace

from sfot import game
from sfot.clock_log import ClockLog, Marks
from sfot.errors import SfotError
from sfot.game import FIGHT_HOUR, Seen, Stakes
from sfot.records import Detection, Winner
from sfot.vision.verdict import Matchup

logger = logging.getLogger(__name__)

LONGEST_WAIT = 300  # seconds from the plate to the next day; a fight lasts up to 120
KEYFRAME_SECONDS = 2
_AROUND_PLATE = 14  # seconds
_OPENING_SECONDS = 25
_NEXT_DAY_SECONDS = 35
_MARKS_IN_A_LEAP = 3
_SIDES: tuple[Winner, ...] = ("ghost", "streamer")


class Fight:
    def __init__(self, matchup: Matchup, last_plate: float, marks: Marks, scout: ClockLog, legible: ClockLog) -> None:
        self.detection = matchup.detection
        self.is_cut_off = False  # the video ended before we saw the result
        self.is_unfetched = False  # a download failed that might have shown it
        self._plate_gone, self._marks, self._scout, self._legible = matchup.last_seen, marks, scout, legible
        self._last_plate, self._next_plate = last_plate, math.inf  # what lies beyond them is of other fights
        self._readings: dict[float, Seen] = {}
        self._stakes = Stakes()
        self.opening_ends = matchup.last_seen + _OPENING_SECONDS

    def read_opening(self) -> None:
        """Read the day and the wins. It looks no further than `opening_ends`."""
        for readings in self._looks_around_plate():
            self._stakes = self._stakes_from(readings)
            if self._stakes.wins is not None:
                break
        self.detection = replace(self.detection, day=self._stakes.day, wins=self._stakes.wins)

    def last_look(self, next_plate: float) -> float:
        """How far `conclude` may look, by what is recorded so far."""
        if self._stakes.wins is None:
            return self._plate_gone
        limit = min(next_plate, self._plate_gone + LONGEST_WAIT)
        return min(limit, self._fight_end(limit) + _NEXT_DAY_SECONDS)

    def early_result(self, video_end: float) -> Detection | None:
        """The detection with its result, if the video shows that already. It changes nothing for `conclude`."""
        if self._stakes.wins is None:
            return None
        newest = self._keyframes(self._scout, video_end - KEYFRAME_SECONDS - 0.1, video_end)[-1:]
        if newest and newest[0].clock.hour == FIGHT_HOUR and not any(self._shows(newest[0], w) for w in _SIDES):
            return None
        trial = copy(self)
        trial._readings = dict(self._readings)
        found = trial.conclude(video_end)
        return found if found.winner else None

    def is_over_by(self, time: float) -> bool:
        """Call it as the scout passes, and the readings that `conclude` needs cost no download of their own."""
        if self._stakes.wins is None or time > self._plate_gone + LONGEST_WAIT:
            return time >= max(self._readings, default=0)  # until then, another plate may claim them
        passed = self._marks.between(max(self._plate_gone, time - KEYFRAME_SECONDS), time + 0.01)
        return any(self._scout.hour_at(mark) not in (None, FIGHT_HOUR) for mark in passed)

    def conclude(self, video_end: float, next_plate: float = math.inf) -> Detection:
        self._next_plate = next_plate
        if any(seen.time >= next_plate for seen in self._readings.values()):
            self._stakes = self._stakes_from([])
        found = replace(self.detection, day=self._stakes.day, wins=self._stakes.wins)
        limit = min(next_plate, self._plate_gone + LONGEST_WAIT)
        try:
            found = self._with_result(found, video_end, limit)
        except SfotError as error:  # it may lie past the chunk's end, and the chunk is whole without it
            logger.warning("the result of the fight at %g s could not be read: %s", found.time, error)
            self.is_unfetched = True
            return found
        since = found.time - game.SHORTEST_DAY_SECONDS
        self.is_unfetched = not found.winner and any(
            log.missed_any(since, limit) for log in (self._scout, self._legible)
        )
        return found

    def _with_result(self, found: Detection, video_end: float, limit: float) -> Detection:
        if self._stakes.wins is None:
            self.is_cut_off = bool(self._readings) and video_end < min(limit, self._plate_gone + _AROUND_PLATE)
            return found
        fighting, next_day = self._course(limit)
        undecided = (
            mark for mark in reversed(fighting) if not any(self._shows(self._scout.at(mark), w) for w in _SIDES)
        )
        self._scout.track.expect_download(next(undecided, self._plate_gone))  # for the second of the result
        if result := self._result(fighting, next_day, limit):
            return replace(found, winner=result[0], decided=round(result[1], 2))
        self.is_cut_off = video_end < min(limit, next_day[0] + _NEXT_DAY_SECONDS if next_day else math.inf)
        return found

    def _stakes_from(self, readings: list[Seen]) -> Stakes:
        known, begins = self._with(readings), self.detection.time
        before = [seen for seen in known if self._last_plate < seen.time < begins]
        after = [seen for seen in known if begins < seen.time < self._next_plate]
        return game.stakes_of(before, after, self._plate_gone)

    def _looks_around_plate(self) -> Iterator[list[Seen]]:
        begins, gone, track = self.detection.time, self._plate_gone, self._legible.track
        before, after = (
            self._marks.between(begins - _AROUND_PLATE, begins - 1),
            self._marks.between(gone, self.opening_ends),
        )
        # Most videos without a clock end here, having fetched nothing more.
        near = (begins - 3 * KEYFRAME_SECONDS, begins), (gone + 0.1, gone + game.SHORTEST_FIGHT_SECONDS + 0.1)
        if not any(map(self._scout.at, [*before[-1:], *after])) and not self._keyframes(self._scout, *near[0]):
            return
        if track.glances_cheaply:
            yield self._legible.at_each([*before[-1:], *after[:1]])
        spans = [span for start, end in near for span in track.fetch_spans(start, end)]
        for start, end in sorted(spans, key=lambda span: abs(sum(span) - begins - gone)):
            yield self._keyframes(self._legible, start, end)
        if track.glances_cheaply:
            yield self._legible.at_each([*self._marks.between(begins - game.SHORTEST_DAY_SECONDS, begins - 1), *after])

    def _fight_end(self, limit: float) -> float:
        for mark in self._marks.between(self._plate_gone, limit):  # where the skipper has leapt over a mark, so can we
            is_leapt = not self._scout.is_known(mark) and any(map(self._scout.is_known, self._in_reach(mark)))
            if not is_leapt and self._scout.hour_at(mark) not in (None, FIGHT_HOUR):
                return mark
        return math.inf

    def _course(self, limit: float) -> tuple[list[float], list[float]]:
        """The marks at which the scout sees the fight's hour, and a few from one at which it sees another."""
        marks = self._marks.between(self._plate_gone, limit)
        turned = self._fight_end(limit)
        earlier = [mark for mark in marks if mark < turned]
        next_day = [mark for mark in marks if turned <= mark <= turned + _NEXT_DAY_SECONDS]
        self._scout.expect(earlier[-_MARKS_IN_A_LEAP - 1 :])
        self._legible.expect(next_day[:2])
        while earlier and self._scout.hour_at(earlier[-1]) != FIGHT_HOUR:
            earlier.pop()
        return earlier, next_day

    def _result(self, fighting: list[float], next_day: list[float], limit: float) -> tuple[Winner, float] | None:
        last_mark = max([self._plate_gone + 0.1, *fighting])
        ending = last_mark, min([limit, last_mark + 2 * _AROUND_PLATE, *next_day[:1]])
        for readings in self._looks_for_result(fighting, next_day, ending):
            if result := game.result_of(self._stakes, self._after_plate(readings)):
                return result[0], self._first_seen(*result, fighting, ending[1])
        known = self._after_plate([])
        last = [seen for seen in known if seen.clock.hour == FIGHT_HOUR][-1:]
        following = [seen for seen in known if last and seen.time > last[0].time and seen.clock.day is not None]
        if following and game.ended_the_run(self._stakes, last[0], following[0]):
            return "ghost", last[0].time
        return None

    def _looks_for_result(
        self, fighting: list[float], next_day: list[float], ending: tuple[float, float]
    ) -> Iterator[list[Seen]]:
        log = self._legible
        if log.track.glances_cheaply and len(next_day) > 1:
            yield log.at_each(next_day[:2])
        elif next_day:
            yield self._keyframes(log, next_day[0], next_day[0] + 2 * KEYFRAME_SECONDS + 0.1)
        if any(seen.clock.day == (self._stakes.day or 0) + 1 for seen in self._readings.values()):
            yield log.at_each(next_day)
        # The result may be on screen for three seconds, and no next day follows the end of a run.
        if last := self._last_pictures(*ending):
            yield last if log is self._scout else self._keyframes(log, last[0].time, last[-1].time + 0.1)
            yield log.in_frames(log.track.frames(last[-1].time + 0.1, last[-1].time + 1.1, step=0.5))
        yield log.at_each(next_day)

    def _last_pictures(self, start: float, end: float) -> list[Seen]:
        """The scout's last two keyframes of the fight's hour."""
        in_fight: list[Seen] = []
        for span in self._scout.track.fetch_spans(start, end):
            if not (more := [seen for seen in self._keyframes(self._scout, *span) if seen.clock.hour == FIGHT_HOUR]):
                break
            in_fight += more
        return in_fight[-2:]

    def _first_seen(self, winner: Winner, time: float, fighting: list[float], ends_by: float) -> float:
        """Go back from a reading that shows the result: by marks, and then by the scout's keyframes."""
        earlier = [mark for mark in fighting if mark < time - 0.1]
        while earlier and self._shows(self._scout.at(earlier[-1]), winner):
            time = earlier.pop()
        start = max([self._plate_gone, *earlier])
        last_in_fight = None
        for span in self._scout.track.fetch_spans(start + 0.1, min(time, ends_by)):
            readings = self._keyframes(self._scout, *span)
            in_fight = [seen for seen in readings if seen.clock.hour == FIGHT_HOUR]
            if showing := [seen.time for seen in in_fight if self._shows(seen, winner)]:
                return showing[0]
            last_in_fight = in_fight[-1] if in_fight else last_in_fight
            if not in_fight or in_fight[-1].time < span[1] - KEYFRAME_SECONDS - 0.1:
                break
        # Where the change is too small for the scout to see, the fight's last picture is known to hold the result.
        is_next_day = time >= ends_by - 0.1
        return (last_in_fight.time if last_in_fight else start) if is_next_day and earlier else time

    def _shows(self, seen: Seen | None, winner: Winner) -> bool:
        """For a reading in the scouting rendition, whose day is too small to read and whose wins often are."""
        if not seen:
            return False
        wins = self._stakes.wins if seen.clock.wins is None else seen.clock.wins
        return game.winner_shown(self._stakes, replace(seen.clock, day=self._stakes.day, wins=wins)) == winner

    def _keyframes(self, log: ClockLog, start: float, end: float) -> list[Seen]:
        return log.in_frames(log.track.keyframes(start, end, cadence=KEYFRAME_SECONDS))

    def _in_reach(self, mark: float) -> list[float]:
        return self._marks.between(mark, mark + game.SHORTEST_DAY_SECONDS)

    def _with(self, readings: list[Seen]) -> list[Seen]:
        self._readings |= {round(seen.time, 1): seen for seen in readings}
        return sorted(self._readings.values(), key=lambda seen: seen.time)

    def _after_plate(self, readings: list[Seen]) -> list[Seen]:
        return [seen for seen in self._with(readings) if seen.time > self._plate_gone]
