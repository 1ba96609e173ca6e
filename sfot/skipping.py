"""Leaves out of the scouting the stretches in which the game's clock proves that no fight began.

It only ever saves work: with no clock, no byte ranges or any doubt, every keyframe is given. So it is in edited
video, where only `SparseKeyframes` saves any.
"""

import math
from collections.abc import Callable, Generator, Iterator
from itertools import takewhile

from sfot.clock_log import ClockLog
from sfot.game import (
    FIGHT_HOUR,
    SHORTEST_DAY_SECONDS,
    SHORTEST_FIGHT_SECONDS,
    SHORTEST_RERUN_SECONDS,
    ClockReading,
    is_same_day,
    rules_out_a_fight,
)
from sfot.records import Gap, Skipping
from sfot.segment_starts import SegmentStarts
from sfot.sparse_keyframes import SparseKeyframes
from sfot.video import KEYFRAME_SECONDS, SLACK, Frame, Video, Waiting, keyframe_stops, recorded_past

# All in seconds.
_JUST_AFTER = 0.02  # added to a segment's start, so that the stretch that ends there includes its first keyframe
_USUAL_ABSENCE = 40  # a plate, a day's card or the end of a run hides the clock for less than this
_RAREST_LOOK = 160  # however long the clock has been away, it is looked for this often
_LONGEST_SEGMENT = 60  # where segments are longer, nothing is skipped
_FADE_IN = 5  # before a plate that is already showing, this much is scouted after all
_LONGEST_FIGHT = 150  # a fight lasts up to 120; the fight's hour seen later than this may be another fight's


class Skipper:
    def __init__(
        self,
        video: Video,
        log: ClockLog,
        segment_starts: SegmentStarts,
        mode: Skipping,
        *,
        legible: ClockLog,
        probes_ahead: int,
        shows_plate: Callable[[Frame], object],
    ) -> None:
        self.would_miss: list[float] = []
        self._video, self._log, self._segment_starts = video, log, segment_starts
        self._legible = legible
        self._mode, self._probes_ahead, self._shows_plate = mode, probes_ahead, shows_plate
        self._skipped: list[tuple[float, float]] = []
        self._sparse = SparseKeyframes(
            log,
            legible=legible,
            is_audit=mode == "audit",
            shows_plate=shows_plate,
            undecoded=lambda first, last: self._skipped.append((first, last)),
        )
        self._plate_gone = -math.inf  # of the last matchup found
        self._in_its_fight = -math.inf  # the latest time known to belong to that matchup's fight
        self._wins_in_its_fight: set[int | None] = set()

    def seconds_skipped(self, start: float, end: float) -> float:
        return round(sum(max(0, min(last, end) - max(first, start)) for first, last in self._skipped), 3)

    def note_matchup(self, begins: float, first_seen: float, last_seen: float) -> None:
        """To be told as soon as one is confirmed, so that the rest of its fight can be skipped."""
        if any(first < first_seen and last_seen < last for first, last in self._skipped):
            self.would_miss.append(begins)
        else:
            self._in_its_fight = self._plate_gone = last_seen
            self._wins_in_its_fight.clear()
            self._sparse.note_matchup(last_seen)

    def keyframes(self, start: float, end: float, *, until: float, cadence: float) -> Iterator[Frame | Gap | Waiting]:
        """As `Track.keyframes`. Nothing is given after a skipped stretch that reaches `until`.

        It scouts up to a segment's start, reads the clock there, skips as far as that allows, and so on.
        """
        video, log = self._video, self._log

        def scouted(
            first: float, last: float, *, wholly: bool = self._mode == "off"
        ) -> Iterator[Frame | Gap | Waiting]:
            keyframes = log.track.keyframes if wholly else self._sparse.keyframes
            while first < min(last, end):
                yield from recorded_past(video, first, first)
                stop = min(last, end, video.duration if video.is_growing else math.inf)
                yield from log.keeping_first_keyframes(keyframes(first, stop, cadence=cadence))
                first = stop

        position = clock_last_seen = start
        # A cut can hide a fight between two probes.
        may_probe = self._mode != "off" and not video.may_be_edited
        while may_probe and log.track.has_cheap_first_keyframes and position < end:
            # The longer the clock has been away, the less often it is looked for.
            look_after = position + min(max(0, position - clock_last_seen - _USUAL_ABSENCE) / 2, _RAREST_LOOK)
            while video.is_growing and position < end and not self._segment_starts.between(look_after, math.inf):
                recorded = max(position, video.duration)
                yield from scouted(position, recorded)
                position = recorded
                yield from recorded_past(video, recorded, position)
            if (look_at := self._next_look(look_after)) is None:
                break
            for stop in self._last_segments_of_fight(position, look_at):
                yield from scouted(position, stop)
                log.in_keyframes(position, stop)  # `Fight` will want them, by when they would be fetched again
                position = stop
            for stop in keyframe_stops(position, look_at):
                if not self._is_worth_stepping(look_at):
                    break
                yield from scouted(position, stop)
                position = stop
                if self._is_plate_past(position, look_at):
                    self._skipped.append((position, look_at))
                    if self._mode == "on":
                        position = look_at + _JUST_AFTER
                    break
            yield from scouted(position, look_at + _JUST_AFTER)
            position = look_at + _JUST_AFTER
            if position >= end or log.hour_at(look_at) is None:
                continue
            clock_last_seen = resume_at = yield from self._skip_from(look_at, until)
            # The clock still shows under a plate that is fading in, whose time depends on the frame before.
            frame = log.track.first_keyframe_at(resume_at) if resume_at > look_at else None
            if isinstance(frame, Frame) and self._shows_plate(frame):
                resume_at -= _FADE_IN
            if resume_at > position:
                self._skipped.append((look_at, resume_at))
                if self._mode == "audit":
                    yield from scouted(position, resume_at, wholly=True)
                elif resume_at >= until:
                    return
                position = resume_at
        yield from scouted(position, end)

    def _is_worth_stepping(self, look_at: float) -> bool:
        """Keyframe by keyframe, where a plate lies ahead in a heavy rendition. The download can then stop after it."""
        return self._is_heavy and self._log.was_read(look_at) and self._log.hour_at(look_at) == FIGHT_HOUR

    def _last_segments_of_fight(self, position: float, look_at: float) -> list[float]:
        """Their ends, in a heavy rendition, where no clock follows the fight. So it is at the end of a run."""
        is_in_fight = self._plate_gone < self._in_its_fight and abs(position - self._in_its_fight) <= SLACK
        ends = self._segment_starts.between(position, look_at)[:2] if self._is_heavy and is_in_fight else []
        return [end + _JUST_AFTER for end in ends]

    @property
    def _is_heavy(self) -> bool:
        return self._log is self._legible and not self._sparse.has_met_any

    def _is_plate_past(self, position: float, look_at: float) -> bool:
        """Whether one has just been found, and the clock shows its fight from here to `look_at`."""
        is_cut = any(position < cut <= look_at for cut in self._video.cuts)
        if is_cut or position - self._plate_gone > SHORTEST_FIGHT_SECONDS + KEYFRAME_SECONDS:
            return False
        readings, there = self._log.in_keyframes(self._plate_gone + SLACK, position), self._log.at(look_at)
        here = readings[-1] if readings and readings[-1].clock.hour == FIGHT_HOUR else None
        return bool(here and there and rules_out_a_fight(here, there, has_fought=True))

    def _next_look(self, after: float) -> float | None:
        """The next segment's start, passing over those that are already known to show no hour."""
        times = self._segment_starts.between(after, after + _LONGEST_SEGMENT)
        while len(times) > 1 and self._log.was_read(times[0]) and self._log.hour_at(times[0]) is None:
            del times[0]
        return times[0] if times else None

    def _skip_from(self, time: float, until: float) -> Generator[Waiting, None, float]:
        """Skip ahead while the clock shows that no fight began, and return the time reached."""
        fight = [time]  # the readings in a fight that is under way, and the first one after it
        while self._log.hour_at(fight[-1]) == FIGHT_HOUR and (later := (yield from self._skip(fight[-1], until))):
            fight.append(later)
        if self._is_cut(fight):
            return time
        time = fight[-1]
        while self._log.hour_at(time) != FIGHT_HOUR and (later := (yield from self._skip(time, until))):
            time = later
        return time

    def _skip(self, time: float, until: float) -> Generator[Waiting, None, float | None]:
        """To the next reading, or nowhere."""
        if time >= until or not (reading := self._log.at(time)):
            return None
        has_fought = 0 <= reading.time - self._in_its_fight <= SHORTEST_DAY_SECONDS
        if reading.clock.hour == FIGHT_HOUR:
            self._wins_in_its_fight.add(reading.clock.wins)
            is_one_fight = len(self._wins_in_its_fight - {None}) <= 2  # the wins before its result, and after
            if not (has_fought and is_one_fight and reading.time - self._plate_gone <= _LONGEST_FIGHT):
                return None
            self._in_its_fight = reading.time
        for waiting in recorded_past(self._video, time + SHORTEST_DAY_SECONDS, time):
            if self._video.overdue_seconds:  # the stream may have broken off just after a plate
                break
            yield waiting
        return self._next_without_a_fight(time, reading, until, has_fought=has_fought)

    def _next_without_a_fight(
        self, time: float, reading: ClockReading, until: float, *, has_fought: bool
    ) -> float | None:
        """A later segment's start whose clock, with `reading`, rules out a fight between the two.

        The probe time is tried first, and the other starts, latest first, only where that proves nothing.
        """
        starts = self._segment_starts
        horizon = min(until, time + max(SHORTEST_RERUN_SECONDS, SHORTEST_DAY_SECONDS * self._probes_ahead))
        probe_times = list(filter(starts.is_probe_time, starts.between(time, horizon + SHORTEST_DAY_SECONDS)))
        self._log.prefetch(probe_times[: self._probes_ahead])
        in_reach = starts.between(time, time + SHORTEST_DAY_SECONDS)
        barrier = next((cut for cut in self._video.cuts if cut > time), math.inf)  # no skip may reach it
        if later := self._later_that_day(reading, [each for each in probe_times if each < barrier]):
            return later
        for later in sorted(in_reach, key=lambda later: (not starts.is_probe_time(later), -later)):
            if later < barrier and self._log.track.has_cheap_first_keyframes and (other := self._log.at(later)):
                if rules_out_a_fight(reading, other, has_fought=has_fought):
                    return later
                if other.clock.hour is not None:
                    barrier = later
            self._log.prefetch(each for each in in_reach if each < barrier)
        return None

    def _later_that_day(self, reading: ClockReading, probe_times: list[float]) -> float | None:
        """Where the scout's picture shows the day, the probe times between two readings of it need not be decoded."""
        log = self._log

        def is_that_day(time: float) -> bool:
            return (other := log.at(time)) is not None and is_same_day(reading, other)

        may_go_on = is_same_day(reading, reading)  # it shows a day, and not that day's fight
        if not (may_go_on and log.track.has_cheap_first_keyframes):
            return None
        in_reach = (time for time in probe_times if time - reading.time <= SHORTEST_RERUN_SECONDS)
        hopeful = list(takewhile(lambda time: not log.was_read(time) or is_that_day(time), in_reach))
        return next(filter(is_that_day, reversed(hopeful[1:])), None)

    def _is_cut(self, times: list[float]) -> bool:
        """From one fight to the next, which only the day shows. The scout's picture is too small for that."""
        if len(times) < 2:
            return False
        self._legible.prefetch([times[0], times[-1]])
        return self._first_day_fought(times) != self._first_day_fought(times[::-1])

    def _first_day_fought(self, times: list[float]) -> int | None:
        for _, clock in filter(None, map(self._legible.at, times)):
            if clock.day and clock.hour is not None:
                return clock.day - (clock.hour != FIGHT_HOUR)
        return None
