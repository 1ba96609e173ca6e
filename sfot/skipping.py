"""Leaves out of the scouting the stretches in which the game's clock proves that no fight began.

It only ever saves work: with no clock, no byte ranges or any doubt, every keyframe is given.
"""

import math
from collections.abc import Callable, Generator, Iterator, Sequence

from sfot.clock_log import ClockLog, Marks
from sfot.game import FIGHT_HOUR, SHORTEST_DAY_SECONDS, Seen, rules_out_a_fight
from sfot.records import Gap, Skipping
from sfot.video import Frame, Video, Waiting, recorded_past

_JUST_AFTER = 0.02  # so that a stretch ends with the keyframe at its last mark
_LONGEST_STRETCH_SECONDS = 160
_FADE_SECONDS = 5
_LONGEST_FIGHT_SECONDS = 150


class Skipper:
    def __init__(
        self,
        video: Video,
        log: ClockLog,
        marks: Marks,
        mode: Skipping,
        *,
        probes_ahead: int,
        shows_plate: Callable[[Frame], object],
    ) -> None:
        self.would_miss: list[float] = []
        self._log, self._marks, self._mode, self._probes_ahead = log, marks, mode, probes_ahead
        self._video, self._shows_plate = video, shows_plate
        self._skipped: list[tuple[float, float]] = []
        self._fought = -math.inf  # the latest time known to be after its day's matchup screen
        self._plate_gone = -math.inf
        self._wins_in_fight: set[int | None] = set()

    def seconds_skipped(self, start: float, end: float) -> float:
        return round(sum(max(0, min(last, end) - max(first, start)) for first, last in self._skipped), 3)

    def note_matchup(self, begins: float, sightings: Sequence[float]) -> None:
        """To be told as soon as one is confirmed, so that the rest of its fight can be skipped."""
        if any(first < sightings[0] and sightings[-1] < last for first, last in self._skipped):
            self.would_miss.append(begins)
        else:
            self._fought = self._plate_gone = sightings[-1]
            self._wins_in_fight.clear()

    def keyframes(self, start: float, end: float, *, until: float, cadence: float) -> Iterator[Frame | Gap | Waiting]:
        """As `Track.keyframes`. Nothing is given after a skipped stretch that reaches `until`."""

        video = self._video

        def scouted(first: float, last: float) -> Iterator[Frame | Gap | Waiting]:
            while first < min(last, end):
                yield from recorded_past(video, first, first)
                stop = min(last, end, video.duration if video.is_growing else math.inf)
                yield from self._log.note(self._log.track.keyframes(first, stop, cadence=cadence))
                first = stop

        position = last_clock = start
        while self._mode != "off" and self._log.track.glances_cheaply and position < end:
            # The longer the clock has been away, the less often it is looked for.
            next_look = position + min(max(0, position - last_clock - 40) / 2, _LONGEST_STRETCH_SECONDS)
            while video.is_growing and position < end and not self._marks.between(next_look, math.inf):
                recorded = max(position, video.duration)
                yield from scouted(position, recorded)
                yield from recorded_past(video, position := recorded, recorded)
            if not (ahead := self._marks.between(next_look, next_look + 60)):
                break
            while ahead[1:] and self._log.is_known(ahead[0]) and self._log.hour_at(ahead[0]) is None:
                del ahead[0]
            yield from scouted(position, ahead[0] + _JUST_AFTER)
            position = ahead[0] + _JUST_AFTER
            if position >= end or self._log.hour_at(ahead[0]) is None:
                continue
            last_clock = landing = yield from self._skip_from(ahead[0], until)
            # The clock still shows under a plate that is fading in, whose time depends on the frame before.
            frame = self._log.track.glance(landing) if landing > ahead[0] else None
            if isinstance(frame, Frame) and self._shows_plate(frame):
                landing -= _FADE_SECONDS
            if landing > position:
                self._skipped.append((ahead[0], landing))
                if self._mode == "audit":
                    yield from scouted(position, landing)
                elif landing >= until:
                    return
                position = landing
        yield from scouted(position, end)

    def _skip_from(self, mark: float, until: float) -> Generator[Waiting, None, float]:
        """The farthest mark that a chain of proofs reaches."""
        while mark < until and (seen := self._log.at(mark)):
            has_fought = 0 <= seen.time - self._fought <= SHORTEST_DAY_SECONDS
            if seen.clock.hour == FIGHT_HOUR:
                self._wins_in_fight.add(seen.clock.wins)
                is_one_fight = len(self._wins_in_fight - {None}) <= 2
                if not (has_fought and is_one_fight and seen.time - self._plate_gone <= _LONGEST_FIGHT_SECONDS):
                    break
                self._fought = seen.time
            yield from recorded_past(self._video, mark + SHORTEST_DAY_SECONDS, mark)
            if (later := self._next_proven(mark, seen, until, has_fought=has_fought)) is None:
                break
            mark = later
        return mark

    def _next_proven(self, mark: float, seen: Seen, until: float, *, has_fought: bool) -> float | None:
        """The strides are probed, and the marks between them only where that proves nothing."""
        coming = self._marks.between(
            mark, min(until, mark + SHORTEST_DAY_SECONDS * self._probes_ahead) + SHORTEST_DAY_SECONDS
        )
        self._log.expect([each for each in coming if self._marks.is_stride(each)][: self._probes_ahead])
        in_reach = self._marks.between(mark, mark + SHORTEST_DAY_SECONDS)
        failed_at = next((cut for cut in self._video.cuts if cut > mark), math.inf)
        for later in sorted(in_reach, key=lambda later: (not self._marks.is_stride(later), -later)):
            if later < failed_at and self._log.track.glances_cheaply and (other := self._log.at(later)):
                if rules_out_a_fight(seen, other, has_fought=has_fought):
                    if seen.clock.hour == FIGHT_HOUR:  # whoever follows the fight will want these
                        self._log.expect(each for each in in_reach if each < later)
                    return later
                failed_at = failed_at if other.clock.hour is None else later
            self._log.expect(each for each in in_reach if each < failed_at)
        return None
