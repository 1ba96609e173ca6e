"""Turns the scout's matchups into detections, by following each one's fight until it is over."""

import math
from collections.abc import Iterable, Iterator

from sfot.clock_log import ClockLog
from sfot.errors import SfotError
from sfot.fight import Fight
from sfot.fight_boards import FightBoards
from sfot.records import Detection, Gap
from sfot.segment_starts import SegmentStarts
from sfot.video import Position, Video, Waiting, recorded_past
from sfot.vision.verdict import Matchup

LONGEST_SILENCE = 120  # seconds from a plate in a growing video; then it is told without its result


class FightTracker:
    """A fight is concluded only once all the video that it may look at is recorded, so that a growing video gives
    what a finished one does. What is known before then is told early, and told again if the conclusion differs."""

    def __init__(
        self, video: Video, starts: SegmentStarts, scout: ClockLog, legible: ClockLog, boards: FightBoards | None = None
    ) -> None:
        self.unfinished_fights = self.unfetched_results = 0
        self.days: dict[float, int] = {}  # of the detections that have one, by their times
        self._video, self._starts, self._scout, self._legible = video, starts, scout, legible
        self._boards = boards
        self._fight: Fight | None = None
        self._told: Detection | None = None  # of that fight
        self._watched_until = self._position = 0.0
        self._last_plate = -math.inf

    def follow(self, items: Iterable[Matchup | Gap | Position]) -> Iterator[Detection | Gap | Position]:
        try:
            for item in items:
                if isinstance(item, Matchup):
                    yield from self._conclude(next_plate=item.detection.time)
                    yield from self._begin(item)
                    continue
                if isinstance(item, Position):
                    self._position = item.time
                    if self._fight and self._fight.is_over_by(item.time):
                        yield from self._conclude()
                if isinstance(item, Waiting):
                    yield from self._early_news()
                yield item
            yield from self._conclude()
        except SfotError:
            if self._fight and not self._told:  # the chunk fails, but what it found is still told
                yield self._fight.detection
            raise

    def _begin(self, matchup: Matchup) -> Iterator[Detection | Position]:
        self._fight = Fight(
            matchup.detection,
            matchup.last_seen,
            self._last_plate,
            self._starts,
            self._scout,
            self._legible,
            self._boards,
        )
        self._told, self._last_plate, self._watched_until = None, matchup.last_seen, 0
        yield from self._wait_past(self._fight.opening_ends)
        self._fight.read_opening()

    def _conclude(self, next_plate: float = math.inf) -> Iterator[Detection | Position]:
        if not (fight := self._fight):
            return
        while self._video.is_growing and self._video.duration <= fight.last_look(next_plate):
            yield from self._wait_past(self._video.duration)
        found = fight.conclude(self._video.duration, next_plate)
        yield from self._tell(found)
        if found.day is not None:
            self.days[found.time] = found.day
        self.unfinished_fights += fight.is_cut_off
        self.unfetched_results += fight.is_unfetched
        self._fight = None

    def _wait_past(self, time: float) -> Iterator[Detection | Position]:
        for waiting in recorded_past(self._video, time, self._position):
            yield from self._early_news()
            yield waiting

    def _early_news(self) -> Iterator[Detection]:
        fight, recorded = self._fight, self._video.duration
        if not fight or (self._told and self._told.winner):
            return
        if recorded > self._watched_until:
            self._watched_until = recorded
            if found := fight.early_result(recorded):
                yield from self._tell(found)
        if not self._told and recorded + self._video.overdue_seconds >= fight.detection.time + LONGEST_SILENCE:
            yield from self._tell(fight.detection)

    def _tell(self, detection: Detection) -> Iterator[Detection]:
        if detection != self._told:
            self._told = detection
            yield detection
