"""Which fights are reported as unseen, on videos that are only what their clock shows, and have no plates."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sfot.records import Gap, UnseenFight
from sfot.unseen import UnseenFights
from sfot.video import Frame, Position, Waiting, recorded_past
from tests.support.clock_timeline import TimelineVideo

SECONDS = 400
USUAL = {0: (4, 3, 2), 30: (4, 5, 2), 47: None, 53: (4, 6, 2), 80: None}
HOUR_TURNS_FIRST = {86: (5, 0, 3), 140: (5, 5, 3), 169: (5, 6, 3), 171: None, 176: (5, 6, 3), 200: None}
WHOLLY_HIDDEN = {206: (6, 0, 3), 260: (6, 4, 3), 291: None, 335: (7, 0, 4)}
DAYS = USUAL | HOUR_TURNS_FIRST | WHOLLY_HIDDEN
FIGHTS = [
    UnseenFight(start=45, end=54, day=4),
    UnseenFight(start=167, end=176, day=5),
    UnseenFight(start=289, end=336, day=6),
]


def watch(video, start, end, gaps=()):
    """The unseen fights, and the waits after the window was scouted."""

    def scouted():
        yield from gaps
        for time in range(max(0, start - 10) // 2 * 2, end + 2, 2):
            yield from (Position(start) for _ in recorded_past(video, time, start))
            for frame in video.logs[0].keeping_first_keyframes(video.scout.keyframes(time, time + 1, cadence=2)):
                if isinstance(frame, Frame):
                    yield Position(min(max(time, start), end))

    unseen = UnseenFights(video, (start, end), video.starts, video.logs, scout=lambda *_: (), reread=lambda *_: ())
    waits = sum(isinstance(item, Waiting) for item in unseen.watch(scouted()))
    return list(unseen.besides({})), waits


@settings(max_examples=60)
@given(cuts=st.sets(st.integers(1, SECONDS - 1), max_size=12), is_live=st.booleans())
def test_adjacent_windows_report_each_fight_exactly_once(cuts, is_live):
    found = []
    for start, end in pairwise([0, *sorted(cuts), SECONDS]):
        video = TimelineVideo(DAYS, SECONDS, recorded=start // 10 * 10 + 10 if is_live else None)
        found += watch(video, start, end)[0]
    assert found == FIGHTS


@pytest.mark.parametrize(
    "timeline",
    [
        {0: None},
        {0: (4, 3, 2), 50: None, 70: (1, 0, 0)},
        {0: (4, 3, 2), 50: (5, 1, 3)},
        {0: None, 50: (4, 6, 2)},
        {0: (4, 3, 2), 50: None, 250: (5, 1, 3)},
    ],
    ids=["no clock", "a run given up", "a cut", "joined in a fight", "away for minutes"],
)
def test_nothing_is_said_without_proof(timeline):
    assert watch(TimelineVideo(timeline, SECONDS), 0, SECONDS)[0] == []


def test_a_fight_in_a_gap_was_not_searched_for_and_so_is_not_unseen():
    assert watch(TimelineVideo(DAYS, SECONDS), 0, SECONDS, [Gap(start=48, end=50, reason="lost")])[0] == FIGHTS[1:]


def test_a_quiet_window_touches_no_legible_frame_and_waits_for_nothing():
    video = TimelineVideo(DAYS, SECONDS, recorded=100)
    assert watch(video, 90, 130) == ([], 0)
    assert video.reader.looked_at == []


def test_after_a_cut_to_an_earlier_hour_no_more_is_read_than_shows_the_clock_staying():
    video = TimelineVideo({0: (4, 3, 2), 45: (2, 1, 1)}, SECONDS)
    watch(video, 0, 100)
    assert [video.scout.looked_at.count(time) for time in (52, 62)] == [2, 1]
