"""What is skipped, on lists of what the clock shows."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sfot.skipping import Skipper
from sfot.video import Frame
from tests.support.clock_timeline import TimelineVideo

QUIET_DAY = {0: (8, 1, 5, 15), 100: (8, 3, 5, 15)}


def day_with_a_fight(plate, seconds=25):
    result = plate + 6 + seconds
    fight = {plate: None, plate + 6: (8, 6, 5, 15), result: (8, 6, 6, 15), result + 4: None, result + 10: (9, 0, 6, 15)}
    return {0: (8, 5, 5, 15)} | fight


def scout(video, mode="on", plate=math.inf):
    """The skipper and the times of the frames that it gave. It is told of `plate` once they have passed it."""
    skipper = Skipper(
        video, video.logs[0], video.starts, mode, legible=video.logs[1], probes_ahead=12, shows_plate=lambda _: False
    )
    times = []
    for item in skipper.keyframes(0, 300, until=300, cadence=2):
        if isinstance(item, Frame):
            if times and times[-1] < plate + 6 <= item.time:
                skipper.note_matchup(plate, plate + 1, plate + 5)
            times.append(item.time)
    return skipper, times


def test_a_day_without_a_fight_is_probed_at_every_third_segment():
    skipper, times = scout(video := TimelineVideo(QUIET_DAY, 400))

    assert (times, skipper.seconds_skipped(0, 300)) == ([0, 2, 4, 6, 8, 10], 290)
    assert sorted(set(video.scout.looked_at) - set(times)) == list(range(30, 301, 30))


def test_where_the_scout_can_read_the_day_it_is_probed_at_every_ninth():
    _, times = scout(video := TimelineVideo(QUIET_DAY, 400, one_rendition=True))

    assert sorted(set(video.scout.looked_at) - set(times)) == [90, 180, 270, 330]


@settings(max_examples=80, derandomize=True, deadline=None)
@given(plate=st.integers(12, 200), seconds=st.integers(6, 60), recorded=st.sampled_from([None, 0]), alone=st.booleans())
def test_a_plate_and_the_frame_before_it_are_never_skipped(plate, seconds, recorded, alone):
    video = TimelineVideo(day_with_a_fight(plate, seconds), 400, recorded=recorded, one_rendition=alone)
    skipper, times = scout(video, plate=plate)

    assert {time for time in range(plate - 2, plate + 6) if time % 2 == 0} <= set(times)
    assert skipper.seconds_skipped(0, 300) >= 200


@pytest.mark.parametrize("plate", range(100, 110))
@pytest.mark.parametrize("mode", ["on", "audit"])
def test_with_one_rendition_the_rest_of_the_plates_segment_is_skipped(plate, mode):
    _, times = scout(TimelineVideo(day_with_a_fight(plate), 400, one_rendition=True), mode, plate=plate)
    around = [time for time in times if plate - 2 <= time < plate + 20]

    assert around == list(range(around[0], around[-1] + 1, 2))
    assert around[0] < plate
    assert plate + 6 <= around[-1] <= plate + 10 if mode == "on" else times == list(range(0, 300, 2))


def test_a_fight_whose_plate_was_not_found_is_scouted_whole():
    assert set(range(100, 140, 2)) <= set(scout(TimelineVideo(day_with_a_fight(103), 400))[1])


def test_the_fights_hour_is_trusted_only_for_as_long_as_a_fight_lasts():
    _, times = scout(TimelineVideo(day_with_a_fight(23, seconds=900), 400), plate=23)

    assert (100 in times, set(range(190, 300, 2)) <= set(times)) == (False, True)


@pytest.mark.parametrize(
    ("timeline", "cuts"),
    [(QUIET_DAY, (150,)), (QUIET_DAY | {145: (8, 3, 6, 15)}, ()), (QUIET_DAY | {145: (8, 2, 5, 15)}, ())],
    ids=["a discontinuity", "wins that change", "an hour that goes back"],
)
def test_the_segment_of_a_cut_is_scouted(timeline, cuts):
    assert set(range(140, 151, 2)) <= set(scout(TimelineVideo(timeline, 400, cuts=cuts))[1])


def test_a_long_skip_does_not_cross_a_discontinuity():
    assert set(range(140, 151, 2)) <= set(scout(TimelineVideo(QUIET_DAY, 400, cuts=(150,), one_rendition=True))[1])


@pytest.mark.parametrize("after", [{}, {100: (10, 0, 6, 15)}, {70: (None, 6, 6, 15), 100: (None, 0, 6, 15)}])
def test_an_unmarked_cut_from_one_fight_to_the_next_plate_is_scouted(after):
    timeline = {0: (8, 5, 5, 15), 23: None, 29: (8, 6, 5, 15), 43: None, 49: (9, 6, 6, 15)} | after

    assert {44, 46, 48} <= set(scout(TimelineVideo(timeline, 400), plate=23)[1])


def test_a_long_fight_costs_two_legible_pictures():
    scout(video := TimelineVideo(day_with_a_fight(23, seconds=100), 400), plate=23)

    assert video.reader.looked_at == [30, 150]


def test_with_one_rendition_the_end_of_a_run_is_read_as_it_is_scouted():
    video = TimelineVideo({0: (8, 5, 9, 15), 23: None, 29: (8, 6, 9, 15), 65: None}, 400, one_rendition=True)
    scout(video, plate=23)
    video.scout.looked_at.clear()

    assert [reading.time for reading in video.logs[0].in_keyframes(61, 80)] == [62, 64]
    assert video.scout.looked_at == []


@pytest.mark.parametrize("doubt", ["no clock", "no byte ranges", "failed downloads", "edited", "off"])
def test_in_doubt_nothing_is_skipped(doubt):
    video = TimelineVideo({0: None} if doubt == "no clock" else QUIET_DAY, 400)
    video.may_be_edited = doubt == "edited"
    video.scout.has_cheap_first_keyframes = doubt != "no byte ranges"
    video.scout.lost = [(time, time + 1) for time in range(0, 400, 10) if doubt == "failed downloads"]
    skipper, times = scout(video, "off" if doubt == "off" else "on")

    assert (skipper.seconds_skipped(0, 300), {time for time in range(0, 300, 2) if time % 10} - set(times)) == (
        0,
        set(),
    )


def test_an_audit_gives_every_frame_and_names_the_matchups_in_what_it_would_skip():
    skipper, times = scout(TimelineVideo(QUIET_DAY, 400), "audit", plate=103)

    assert (times, skipper.would_miss) == (list(range(0, 300, 2)), [103])


def test_a_stream_that_breaks_off_is_scouted_to_its_end_without_waiting_for_the_next_probe():
    video = TimelineVideo(day_with_a_fight(103), 400, recorded=110)
    video.overdue_seconds = 1
    skipper = Skipper(
        video, video.logs[0], video.starts, "on", legible=video.logs[1], probes_ahead=0, shows_plate=lambda _: False
    )

    next(item for item in skipper.keyframes(0, 300, until=300, cadence=2) if item.time == 108)
    assert video.duration == 110
