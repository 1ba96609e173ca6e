"""Which groups of pictures are decoded, on lists of what the screen shows and in files that FFmpeg made."""

import math
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sfot.clock_log import ClockLog
from sfot.game import Clock
from sfot.segment_starts import SegmentStarts
from sfot.sparse_keyframes import SparseKeyframes
from sfot.video import Frame, Unfetched
from tests.support.clock_timeline import TimelineTrack, TimelineVideo
from tests.support.media import ffmpeg
from tests.support.twitch import RUNS
from tests.support.worker import sfot  # noqa: F401
from tests.support.youtube import VIDEO_ID, Format, youtube  # noqa: F401

# ruff: noqa: F811

PLATE, MENU, CARD = "plate", "menu", "day's card"
FADING_IN = "a plate over the evening's clock"
SHADES = {PLATE: 200, MENU: 120, CARD: 20}
EVENING, FIGHT, WON, MORNING = (8, 5, 5, 15), (8, 6, 5, 15), (8, 6, 6, 15), (9, 0, 6, 15)


class SparseTrack(TimelineTrack):
    """Its timeline also has screens without a clock, each of its own shade."""

    def __init__(self, timeline, interval, *, is_small=False):
        super().__init__(TimelineVideo(timeline, 200), is_small=is_small)
        self.interval, self.decoded = interval, []
        self._video.scout = self
        self.log = ClockLog(self, SegmentStarts(self._video, 0, math.inf), self.clock_in)
        self.legible = SparseTrack(timeline, interval) if is_small else self

    def shown(self, frame):
        timeline = self._video.timeline
        return timeline[max(since for since in timeline if since <= frame.time)]

    def clock_in(self, frame):
        if self.shown(frame) in SHADES:
            return None
        day, *rest = EVENING if self.shown(frame) == FADING_IN else self.shown(frame)
        return Clock(None if self._is_small else day, *rest)

    def fetch_spans(self, start, end):
        keys = [key for key in np.arange(0, 200, self.interval).tolist() if start < key < end]
        return list(pairwise([start, *keys, end]))

    def first_keyframe_at(self, time):
        self.looked_at.append(time)
        return next(self._items(time, time + 1, [0]))

    def keyframes_only(self, start, end, *, cadence):
        return self._items(start, end, [0])

    def keyframes(self, start, end, *, cadence):
        for item in self._items(start, end, np.arange(0, self.interval - 0.6, cadence).tolist()):
            self.decoded.append(item.time if isinstance(item, Frame) else item.start)
            yield item

    def is_one_shot(self, start, end):
        return not any(start < since < end for since in self._video.timeline)

    def _items(self, start, end, offsets):
        for key in np.arange(0, 200, self.interval).tolist():
            for time in (key + offset for offset in offsets if start <= key + offset < end):
                if any(first <= key < last for first, last in self.lost):
                    yield Unfetched(start=time, end=key + self.interval, reason="lost")
                    break
                shade = SHADES.get(self.shown(Frame(time, None)), 70)
                yield Frame(time, av.VideoFrame.from_ndarray(np.full((54, 64), shade, np.uint8), "yuv420p"))


def scout(track, *, is_audit=False, edges=(0, 200)):
    """The times of the frames given, and the stretches left out. It is told of a plate once that has gone."""
    left_out, frames = [], []
    sparse = SparseKeyframes(
        track.log,
        legible=track.legible.log,
        is_audit=is_audit,
        shows_plate=lambda frame: track.shown(frame) in (PLATE, FADING_IN),
        undecoded=lambda *stretch: left_out.append(stretch),
    )
    for start, end in pairwise(edges):
        for frame in (item for item in sparse.keyframes(start, end, cadence=2) if isinstance(item, Frame)):
            if frames and track.shown(frames[-1]) == PLATE != track.shown(frame):
                sparse.note_matchup(frames[-1].time)
            frames.append(frame)
    return [frame.time for frame in frames], left_out


def every_frame(timeline, interval):
    return [frame.time for frame in SparseTrack(timeline, interval).keyframes(0, 200, cadence=2)]


def day(plate, seconds=25):
    result = plate + 4.4 + seconds
    return {0: EVENING, plate: PLATE, plate + 4.4: FIGHT, result: WON, result + 4: CARD, result + 10: MORNING}


def test_only_the_groups_of_the_plate_and_of_the_result_are_decoded():
    scout(track := SparseTrack(day(51, seconds=22), 8))

    assert [time for time in track.decoded if time < 190] == [50, 52, 54, 74, 76, 78]


def test_where_the_scout_cannot_read_the_day_a_few_legible_keyframes_do_instead():
    scout(track := SparseTrack(day(51, seconds=22), 8, is_small=True))

    assert [time for time in track.decoded if time < 190] == [50, 52, 54, 74, 76, 78]
    assert [time for time in track.legible.looked_at if time < 80] == [0, 24, 48, 56, 72]


def test_a_legible_keyframe_that_cannot_be_fetched_proves_nothing():
    track = SparseTrack({0: EVENING}, 8, is_small=True)
    track.legible.lost = [(0, 200)]

    assert scout(track) == (every_frame({0: EVENING}, 8), [])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    plate=st.floats(12, 100),
    seconds=st.integers(1, 40),
    interval=st.sampled_from([3, 250 / 60, 5.3, 250 / 30, 10]),
    edge=st.floats(1, 150),
    has_clock=st.booleans(),
    is_small=st.booleans(),
)
def test_the_frames_where_a_plate_begins_are_those_of_a_full_scan(plate, seconds, interval, edge, has_clock, is_small):
    timeline = day(plate, seconds) if has_clock else {0: MENU, plate: PLATE, plate + 4.4: MENU}
    times, _ = scout(SparseTrack(timeline, interval, is_small=is_small), edges=(0, edge, 200))
    whole = every_frame(timeline, interval)
    inside = [time for time in whole if plate <= time < plate + 4.4]

    assert {whole[whole.index(inside[0]) - 1], *inside[:2]} <= set(times)
    assert times == sorted(set(times))


def test_the_frame_before_a_plate_that_fades_in_over_the_clock_is_decoded():
    assert 46 in scout(SparseTrack({0: EVENING, 47.8: FADING_IN, 48.2: PLATE, 52.4: FIGHT}, 8))[0]


@pytest.mark.parametrize(
    ("timeline", "decoded"),
    [
        pytest.param({0: EVENING, 41: PLATE, 45.4: FIGHT}, [42], id="after two frames of the plate"),
        pytest.param({0: EVENING, 43: PLATE, 47.4: FIGHT}, [42, 46], id="but not after one"),
        pytest.param({0: EVENING, 39: FIGHT, 41: PLATE, 45.4: FIGHT}, [42], id="where the hour turns before it"),
        pytest.param({0: EVENING, 39.5: CARD, 41: PLATE, 45.4: FIGHT}, [42], id="where a flash hides the clock"),
    ],
)
def test_a_short_group_beside_the_days_plate_is_left_out(timeline, decoded):
    scout(track := SparseTrack(timeline, 4))

    assert [time for time in track.decoded if time < 196] == decoded


@pytest.mark.parametrize(
    "after",
    [(9, 6, 5, 15), (8, 6, 6, 15), (8, 6, 5, 9), (None, 6, 5, 15), EVENING, MENU],
    ids=["another day", "other wins", "other prestige", "no day", "no fight", "no clock"],
)
def test_groups_beside_a_plate_are_decoded_unless_its_own_fight_follows(after):
    times, _ = scout(SparseTrack({0: EVENING, 39: FIGHT, 41: PLATE, 45.4: after}, 4))

    assert {38, 46} <= set(times)


def test_the_group_after_a_days_second_plate_is_decoded():
    assert 46 in scout(SparseTrack({0: EVENING, 29: PLATE, 33.4: FIGHT, 41: PLATE, 45.4: FIGHT}, 4))[0]


def test_a_group_beside_a_plate_is_decoded_as_far_as_a_whole_screen_fits_in_it():
    timeline = {0: EVENING, 37: PLATE, 41.4: CARD, 42.5: PLATE, 46.9: FIGHT}

    assert 44 in scout(SparseTrack(timeline, 8))[0]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(FIGHT, (9, 6, 5, 15), id="to the next day's fight"),
        pytest.param(FIGHT, (None, 6, 5, 15), id="to a fight whose day is illegible"),
        pytest.param(FIGHT, WON, id="to the same day of another run"),
        pytest.param(FIGHT, (10, 0, 6, 15), id="past a whole fight"),
        pytest.param(EVENING, (9, 5, 5, 15), id="from one evening to the next"),
        pytest.param(EVENING, (None, 5, 5, 15), id="to an evening whose day is illegible"),
        pytest.param(FIGHT, (None, 0, 6, 15), id="to a morning whose day is illegible"),
        pytest.param(EVENING, MENU, id="to a menu"),
    ],
)
@pytest.mark.parametrize("is_small", [False, True], ids=["legible", "small"])
def test_a_plate_that_cuts_leave_between_two_keyframes_is_found(before, after, is_small):
    timeline = {0: EVENING, 11: PLATE, 15: FIGHT, 30: before, 41: PLATE, 43.5: after}

    assert 42 in scout(SparseTrack(timeline, 8, is_small=is_small))[0]


def test_the_fights_hour_proves_nothing_until_its_plate_is_found():
    assert 42 in scout(SparseTrack({0: EVENING, 20: FIGHT, 41: PLATE, 45.4: FIGHT}, 8))[0]


@pytest.mark.parametrize("interval", [2, 5.3, 10])
def test_without_a_clock_every_group_that_could_hold_a_screen_is_decoded(interval):
    times, _ = scout(SparseTrack({0: MENU}, interval))

    assert max(np.diff(times)) <= 4.2
    assert set(times) <= set(every_frame({0: MENU}, interval))


def test_without_a_clock_a_shorter_group_is_decoded_where_the_scene_changes():
    scout(track := SparseTrack({0: MENU, 41: PLATE, 43: CARD}, 4))

    assert [time for time in track.decoded if time < 196] == [42]


def test_without_a_clock_a_plate_cut_in_between_like_scenes_is_found():
    scout(track := SparseTrack({0: MENU, 41: PLATE, 43: MENU}, 4))

    assert [time for time in track.decoded if time < 196] == [42]


@pytest.mark.parametrize("shown", [EVENING, (None, 5, 5, 15), FIGHT])
def test_once_the_clock_has_shown_a_cut_that_the_sizes_hide_loses_no_plate(shown):
    track = SparseTrack({0: shown, 10: MENU, 101: PLATE, 103: MENU}, 4)
    track.is_one_shot = lambda start, end: True

    assert 102 in scout(track)[0]


def test_nothing_is_proved_across_a_gap():
    track = SparseTrack({0: EVENING}, 8)
    track.lost = [(48, 49)]

    assert {42, 44, 46} <= set(scout(track)[0])


def test_an_audit_gives_every_frame_and_tells_what_would_be_left_out():
    times, left_out = scout(SparseTrack({0: EVENING}, 8), is_audit=True)

    assert (times, left_out[:2]) == (every_frame({0: EVENING}, 8), [(0, 8), (8, 16)])


def encoded(folder, runs_folder, x264, name, picture="null"):
    source = f"-t 250 -i {runs_folder}/360p5/index-dvr.m3u8 -an -vf {picture}"
    return ffmpeg(folder, source, f"-c:v libx264 -preset superfast -x264-params {x264}", name)


def fights(outcome):
    return [(line["name"], line["day"], line["wins"], line["winner"]) for line in outcome.of_type("detection")]


TRUTH = [(scene.name, *scene.fight[:3]) for scene in RUNS[:2]]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("x264", "name"),
    [
        ("keyint=42:scenecut=0:b-adapt=0", "b-frames.mp4"),
        ("keyint=27:scenecut=0:b-adapt=0:open-gop=1", "open-groups.mkv"),
        ("keyint=50", "scene-cuts.ts"),
    ],
)
def test_a_file_gives_what_decoding_every_group_does(sfot, runs_folder, tmp_path, x264, name):
    path = encoded(tmp_path, runs_folder, x264, name)
    sparse, whole = sfot("run", path), sfot("run", path, "--no-skip")

    assert fights(sparse) == TRUTH
    assert sparse.of_type("detection") == whole.of_type("detection")
    assert (sparse.result["skipped_seconds"] > 150, whole.result["skipped_seconds"]) == (True, 0)


@pytest.mark.thorough
def test_a_cut_from_one_fight_to_the_next_plate_hides_nothing(sfot, runs_folder, tmp_path):
    cut = r"select='not(between(t,80.9,188.5))',setpts=N/5/TB"  # the second screen lies between two keyframes
    path = encoded(tmp_path, runs_folder, "keyint=50:scenecut=0", "edited.mp4", cut)
    sparse = sfot("run", path)

    assert (sparse.names, sparse.result["skipped_seconds"] > 50) == (["Winner", "Loser"], True)
    assert fights(sparse) == fights(sfot("run", path, "--no-skip"))


@pytest.mark.thorough
def test_youtube_is_scouted_in_its_small_format_and_gives_every_fight(sfot, youtube, runs_folder, tmp_path):
    x264 = "keyint=27:scenecut=0 -movflags dash+global_sidx+frag_keyframe"
    large = encoded(tmp_path, runs_folder, x264, "large.mp4").read_bytes()
    small = encoded(tmp_path, runs_folder, x264, "small.mp4", "scale=426:240").read_bytes()
    youtube.seconds, youtube.formats = 250, [Format(133, small, 240), Format(134, large, 360)]
    outcome = sfot("run", f"youtu.be/{VIDEO_ID}", YOUTUBE_BASE_URL=youtube.base_url)

    assert fights(outcome) == TRUTH
    assert outcome.result["skipped_seconds"] > 150
    assert sum(size for itag, size in youtube.served if itag == 134) < len(large) / 2
