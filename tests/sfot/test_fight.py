"""From a plate to its result, on lists of what the clock shows. The plate is on screen from 41 s to 46 s."""

import pytest

from sfot.records import Detection
from sfot.skipping import Skipper
from sfot.tracking import FightTracker
from sfot.video import Position, recorded_past
from sfot.vision.verdict import Matchup
from tests.support.clock_timeline import TimelineVideo

DAY_8 = {0: (8, 5, 5, 15), 41: None, 47: (8, 6, 5, 15)}
WON = DAY_8 | {73: (8, 6, 6, 15), 77: None, 83: (9, 0, 6, 15)}
LOST = DAY_8 | {73: (8, 6, 5, 7), 77: None, 83: (9, 0, 5, 7)}
LOST_ON_DAY_1 = {0: (1, 5, 0, 20), 41: None, 47: (1, 6, 0, 20), 77: None, 83: (2, 0, 0, 20)}
LAST_LIFE = {0: (11, 5, 6, 1), 41: None, 47: (11, 6, 6, 1)}

FIGHTS = {
    "a win": (WON, (8, 5, "streamer", 74)),
    "a loss": (LOST, (8, 5, "ghost", 74)),
    "a loss too small to see is dated by the fight's last keyframe": (LOST_ON_DAY_1, (1, 0, "ghost", 76)),
    "a result that stays for long": (WON | {77: (8, 6, 6, 15), 83: (8, 6, 6, 15), 200: None}, (8, 5, "streamer", 74)),
    "a result on one keyframe, and no next day": (DAY_8 | {73: (8, 6, 6, 15), 75.5: None}, (8, 5, "streamer", 74)),
    "a result that goes just after a segment's start": (
        DAY_8 | {77: (8, 6, 6, 15), 80.05: None},
        (8, 5, "streamer", 78),
    ),
    "a result on one keyframe, and then something like a dial": (
        DAY_8 | {69.5: (8, 6, 6, 15), 71.5: None, 75: (None, 6, None, None), 79: None},
        (8, 5, "streamer", 70),
    ),
    "the next day is covered at first": (LOST_ON_DAY_1 | {95: None, 115: (2, 1, 0, 20)}, (1, 0, "ghost", 76)),
    "the loss that ends a run": (LAST_LIFE | {73: (11, 6, 6, 0), 77: None, 99: (1, 0, 0, 20)}, (11, 6, "ghost", 76.6)),
    "the same, with the next run's first fight soon after": (
        LAST_LIFE | {73: (11, 6, 6, 0), 77: None, 99: (1, 4, 0, 20), 125: (1, 6, 0, 20)},
        (11, 6, "ghost", 76.6),
    ),
    "a cut to a new run": (LAST_LIFE | {77: (1, 0, 0, 20)}, (11, 6, None, None)),
    "a cut to another day": (DAY_8 | {60: (12, 2, 9, 3)}, (8, 5, None, None)),
    "a fight that never ends": (DAY_8, (8, 5, None, None)),
    "no clock before the plate": (WON | {0: None}, (8, 5, "streamer", 74)),
    "covered boxes": ({0: (8, 5, None, 15), 41: None, 47: (8, 6, None, 15)}, (8, None, None, None)),
    "no clock": ({0: None}, (None, None, None, None)),
}


def followed(video, plates=(41,)):
    """The tracker, and each detection with how much was recorded when it was told."""

    def scouted():
        for time in range(0, 400, 2):
            yield from recorded_past(video, time, time)
            for plate in plates:
                if time - 2 <= plate + 5 < time:
                    found = Detection(time=plate, name="Ghost", state="complete", rank="gold", confidence=1)
                    yield Matchup(found, None, 0, last_seen=plate + 5)
            if time < video.duration:
                yield Position(time)

    tracker = FightTracker(video, video.starts, *video.logs)
    return tracker, [(item, video.duration) for item in tracker.follow(scouted()) if isinstance(item, Detection)]


def summary(found):
    return found.day, found.wins, found.winner, found.decided


@pytest.mark.parametrize(("timeline", "expected"), FIGHTS.values(), ids=FIGHTS)
@pytest.mark.parametrize("source", ["transcodes", "no byte ranges", "one rendition"])
def test_the_day_the_wins_and_the_result(timeline, expected, source):
    video = TimelineVideo(timeline, 400, one_rendition=source == "one rendition")
    video.reader.has_cheap_first_keyframes = source != "no byte ranges"
    tracker, ((found, _),) = followed(video)

    assert (summary(found), tracker.unfinished_fights, tracker.unfetched_results) == (expected, 0, 0)


@pytest.mark.parametrize(("timeline", "expected"), FIGHTS.values(), ids=FIGHTS)
def test_a_growing_video_ends_with_the_same_and_tells_no_wrong_winner_first(timeline, expected):
    _, told = followed(TimelineVideo(timeline, 400, recorded=0))

    assert summary(told[-1][0]) == expected
    assert summary(told[0][0])[:3] == expected[:3]


@pytest.mark.parametrize(
    ("timeline", "told"),
    [
        pytest.param(WON, [("streamer", 80)], id="with the segment that shows the result"),
        pytest.param(LOST_ON_DAY_1, [("ghost", 100)], id="or else with the next day's first"),
        pytest.param({0: None}, [(None, 80)], id="without a clock, once that is plain"),
        pytest.param(DAY_8 | {203: (8, 6, 6, 15), 207: (9, 0, 6, 15)}, [(None, 170), ("streamer", 210)], id="twice"),
        pytest.param(
            LOST | {73: (8, 6, 5, 15), 75: (8, 6, 6, 15), 77.5: None},
            [("streamer", 80), ("ghost", 130)],
            id="again if the next day gainsays it",
        ),
    ],
)
def test_when_a_growing_video_tells(timeline, told):
    assert [
        (found.winner, recorded) for found, recorded in followed(TimelineVideo(timeline, 400, recorded=0))[1]
    ] == told


def after_skipping(video, mode):
    """The detection, where the scout passes only the frames that are not skipped."""
    skipper = Skipper(
        video, video.logs[0], video.starts, mode, legible=video.logs[1], probes_ahead=0, shows_plate=lambda _: False
    )

    def scouted():
        for frame in skipper.keyframes(0, 300, until=300, cadence=2):
            if frame.time == 48:
                skipper.note_matchup(41, 42, 46)
                yield Matchup(
                    Detection(time=41, name="Ghost", state="complete", rank="gold", confidence=1), None, 0, 46
                )
            yield Position(frame.time)

    return next(
        item for item in FightTracker(video, video.starts, *video.logs).follow(scouted()) if isinstance(item, Detection)
    )


MISREAD = {60: (8, 6, 5, 9), 61: (8, 6, 5, 15)}
SKIPPED_FIGHTS = FIGHTS | {
    "a win after a misread frame": (WON | MISREAD, (8, 5, "streamer", 74)),
    "a loss after a misread frame": (LOST | MISREAD, (8, 5, "ghost", 74)),
    "a small loss, with the next day under a skip": (
        LOST_ON_DAY_1 | {73: None, 79: (2, 0, 0, 20)},
        (1, 0, "ghost", 72),
    ),
}


@pytest.mark.parametrize(("timeline", "expected"), SKIPPED_FIGHTS.values(), ids=SKIPPED_FIGHTS)
@pytest.mark.parametrize("one_rendition", [False, True], ids=["transcodes", "one rendition"])
def test_skipping_changes_no_result(timeline, expected, one_rendition):
    found = [after_skipping(TimelineVideo(timeline, 400, one_rendition=one_rendition), mode) for mode in ("on", "off")]

    assert list(map(summary, found)) == [expected, expected]


def test_an_ordinary_fight_costs_four_legible_pictures():
    followed(video := TimelineVideo(WON, 400))

    assert video.reader.looked_at == [40, 50, 90, 100]


def test_a_result_after_the_next_plate_is_not_this_fights():
    timeline = DAY_8 | {61: None, 67: (8, 6, 5, 15), 93: (8, 6, 6, 15), 97: (9, 0, 6, 15)}

    assert [found.winner for found, _ in followed(TimelineVideo(timeline, 400), (41, 61))[1]] == [None, "streamer"]


@pytest.mark.parametrize(("seconds", "unfinished"), [(50, 1), (70, 1), (80, 0)])
def test_a_video_that_ends_before_the_result_leaves_the_fight_unfinished(seconds, unfinished):
    tracker, _ = followed(TimelineVideo(WON, seconds))

    assert (tracker.unfinished_fights, tracker.unfetched_results) == (unfinished, 0)


@pytest.mark.parametrize(
    ("scout_lacks", "reader_lacks", "winner"),
    [
        pytest.param([], [(70, 400)], None, id="the legible result"),
        pytest.param([(70, 400)], [], None, id="the scout's view of the fight's end"),
        pytest.param([], [(0, 41), (47, 80)], None, id="the legible clock around the plate"),
        pytest.param([(0, 41), (47, 80)], [], None, id="the scout's clock around the plate"),
        pytest.param([], [(80, 400)], "streamer", id="only the next day, which was not needed"),
    ],
)
def test_a_result_lost_to_a_failed_download_is_counted(scout_lacks, reader_lacks, winner):
    video = TimelineVideo(WON, 400)
    video.scout.lost, video.reader.lost = scout_lacks, reader_lacks
    tracker, ((found, _),) = followed(video)

    assert (found.winner, tracker.unfetched_results, tracker.unfinished_fights) == (winner, winner is None, 0)
