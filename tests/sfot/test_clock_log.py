"""What the log fetches, keeps and admits to having missed, on lists of readings."""

import math

from sfot.game import Clock
from tests.support.clock_timeline import TimelineVideo

MORNING, NOON = (3, 1, 2, 20), (3, 2, 2, 20)


def reader_log(timeline, seconds=100, **more):
    video = TimelineVideo(timeline, seconds, **more)
    return video, video.logs[1]


def times_of(readings):
    return [reading.time for reading in readings]


def test_a_time_is_read_once_even_where_no_clock_shows():
    video, log = reader_log({0: MORNING, 20: None, 30: NOON})

    hours = [log.hour_at(time) for time in (10, 20, 30, 10, 20, 30)]

    assert hours == [1, None, 2] * 2
    assert video.reader.looked_at == [10, 20, 30]
    assert (log.was_read(20), log.was_read(40)) == (True, False)


def test_a_list_of_times_gives_only_those_with_a_clock():
    _, log = reader_log({0: MORNING, 20: None, 30: NOON})

    readings = log.at_each([10, 20, 30])

    assert [(each.time, each.clock) for each in readings] == [(10, Clock(*MORNING)), (30, Clock(*NOON))]


def test_overlapping_spans_fetch_no_keyframe_twice():
    video, log = reader_log({0: MORNING})
    log.in_keyframes(10, 20)
    log.in_keyframes(30, 40)

    readings = log.in_keyframes(0, 50)

    assert times_of(readings) == sorted(video.reader.looked_at) == list(range(0, 50, 2))
    assert times_of(log.in_keyframes(14, 20)) == [14, 16, 18]


def test_a_span_that_was_not_yet_recorded_is_read_when_it_is():
    video, log = reader_log({0: MORNING, 20: NOON}, recorded=20)
    assert times_of(log.in_keyframes(16, 24)) == [16, 18]

    video.wait_for_more()

    assert times_of(log.in_keyframes(16, 24)) == video.reader.looked_at == [16, 18, 20, 22]


def test_a_failed_download_is_admitted_and_tried_again():
    video, log = reader_log({0: MORNING})
    video.reader.lost = [(12, 14)]

    assert times_of(log.in_keyframes(10, 16)) == [10, 14]
    assert [log.missed_any(*span) for span in [(0, 12), (10, 16), (14, 30)]] == [False, True, False]
    video.reader.lost = []
    assert times_of(log.in_keyframes(10, 16)) == [10, 12, 14]


def test_a_hidden_clock_is_no_failed_download():
    _, log = reader_log({0: None})

    assert log.in_keyframes(0, 20) == []
    assert not log.missed_any(0, math.inf)


def test_a_scouted_frame_stands_for_a_segment_only_if_it_begins_it():
    video, log = reader_log({0: MORNING})

    for frame in video.reader.keyframes(10, 14, cadence=2):
        log.in_scouted(frame)
    log.in_scouted(next(video.reader.keyframes(22, 24, cadence=2)))

    assert (log.was_read(10), log.was_read(20)) == (True, False)
    assert log.at(10).time == 10
    assert video.reader.looked_at == [10, 12, 22]


def test_only_the_latest_first_keyframe_that_passed_is_kept():
    video, log = reader_log({0: MORNING, 20: NOON})

    passed = list(log.keeping_first_keyframes(video.reader.keyframes(10, 26, cadence=2)))

    assert (log.is_at_hand(10), log.is_at_hand(20)) == (False, True)
    assert (log.at(20).time, log.hour_at(20)) == (20, 2)
    assert video.reader.looked_at == times_of(passed)
