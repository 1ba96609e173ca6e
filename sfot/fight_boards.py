"""Chooses the pictures in which a fight's boards are read. `sfot.cards` names the cards.

Only a picture whose own clock shows the fight's hour counts, since at other hours the upper row is a shop or a monster.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sfot.cards.boards import BoardReader
from sfot.cards.index import Index
from sfot.cards.records import Boards
from sfot.errors import ErrorKind, SfotError
from sfot.game import FIGHT_HOUR, Clock
from sfot.records import Gap
from sfot.segment_starts import SegmentStarts
from sfot.video import KEYFRAME_SECONDS, SLACK, Frame, Track, Unfetched
from sfot.vision.geometry import Place
from sfot.vision.picture import Picture

log = logging.getLogger(__name__)

# A tooltip or an effect hides a few cards in any one picture.
FEWEST_PICTURES, MOST_PICTURES = 2, 3
MOST_LOOKS = 8  # where the clock is covered, more would only cost

FindClock = Callable[[Frame], tuple[Clock, Place] | None]


@dataclass(frozen=True)
class BoardsSeen:
    boards: Boards | None = None  # None where no picture showed the fight
    last_picture: float = 0
    is_unfetched: bool = False  # a download failed, and too few pictures were left


@dataclass(frozen=True)
class _Look:
    """For the one keyframe in [start, end)."""

    start: float
    end: float
    opens_a_segment: bool = False


class FightBoards:
    """It keeps its own readings of the clock, so that a scan with cards finds the same matchups as one without."""

    def __init__(self, index: Index, track: Track, starts: SegmentStarts, find_clock: FindClock) -> None:
        self._index, self._track, self._starts, self._find_clock = index, track, starts, find_clock

    def read(self, day: int | None, start: float, end: float) -> BoardsSeen:
        """Of the fight that is on at `start`. It may be over before `end`."""
        reader, used, looks, has_failed = BoardReader(self._index), list[float](), 0, False
        for look in self._looks(start, end):
            # A keyframe inside a segment costs all the video before it, unless the segment comes whole anyway.
            is_cheap = look.opens_a_segment or not self._track.has_cheap_first_keyframes
            if reader.is_full or len(used) >= (MOST_PICTURES if is_cheap else FEWEST_PICTURES) or looks == MOST_LOOKS:
                break
            if look.start >= end or any(look.start <= time < look.end for time in used):
                continue
            frame, looks = self._frame(look), looks + 1
            has_failed |= isinstance(frame, Unfetched)
            if not (isinstance(frame, Frame) and start < frame.time < end and (found := self._find_clock(frame))):
                continue
            clock, hub = found
            if clock.hour not in (FIGHT_HOUR, None) or (day and clock.day and clock.day != day):
                end = look.start
            elif clock.hour == FIGHT_HOUR:
                reader.add(Picture.from_frame(frame.picture), hub)
                used.append(frame.time)
        is_unfetched = has_failed and len(used) < FEWEST_PICTURES and not reader.is_full
        return BoardsSeen(reader.boards() if used else None, max(used, default=0), is_unfetched)

    def _looks(self, start: float, end: float) -> Iterator[_Look]:
        """The cheapest first."""
        inside = [
            (offset, _Look(first + SLACK + offset, min(last - SLACK, first + SLACK + offset + KEYFRAME_SECONDS)))
            for first, last in self._track.fetch_spans(start, end)
            for offset in range(0, int(last - first), KEYFRAME_SECONDS)
        ]
        if self._track.has_cheap_first_keyframes:
            yield from (_Look(time, time + SLACK, opens_a_segment=True) for time in self._starts.between(start, end))
            inside.sort(key=lambda each: (each[0], -each[1].start))  # just after the plate, cards may not be dealt yet
        yield from (look for _, look in inside)

    def _frame(self, look: _Look) -> Frame | Gap | None:
        try:
            if look.opens_a_segment:
                return self._track.first_keyframe_at(look.start)
            return next(self._track.keyframes(look.start, look.end, cadence=KEYFRAME_SECONDS), None)
        except SfotError as error:  # the matchup stands without its boards
            if error.kind is ErrorKind.STOPPED:
                raise
            log.warning("the boards at %g s could not be fetched: %s", look.start, error)
            return Unfetched(start=look.start, end=look.end, reason=str(error))
