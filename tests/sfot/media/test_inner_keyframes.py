"""A keyframe inside a heavy segment is fetched without the pictures before it."""

from itertools import pairwise

import pytest

from sfot.video import keyframe_stops
from tests.support.media import PLAYLIST, checked_times, ffmpeg, gaps_in, variant, write_master, write_single

STEADY = "bitrate=4000:vbv-maxrate=4000:vbv-bufsize=400:nal-hrd=cbr"  # padded to 5 MB a segment
PADDING = b"\x47\x1f\xff\x10".ljust(188)
ENCODINGS = {
    "usual": {},
    "with audio": {"audio": True},
    "B-frames": {"x264": f"{STEADY}:bframes=3:b-adapt=0"},
    "the clock wraps": {"clock": round(2**33 / 90_000) - 13},
    "keyframes a little late, as at 29.97 frames a second": {"fps": 50, "keyframes": 2.02},
}


@pytest.fixture
def heavy(tmp_path, add_vod):
    def vod(**how):
        seconds = 10.1 if how.get("keyframes") == 2.02 else 10
        return add_vod(write_single(tmp_path, seconds, seconds, 2, **{"x264": f"{STEADY}:bframes=0"} | how))

    return vod


def opening(video):
    """It shows the worker how far apart keyframes are."""
    return list(video.scout.keyframes(0, 2.1, cadence=2))


def stepped(video):
    """Through the second segment and into the third, as on the way to a plate."""
    (start, end), _ = video.scout.fetch_spans(0, video.duration)[1:]
    stops = [start, *keyframe_stops(start, end), end + 0.02]
    return [item for window in pairwise(stops) for item in video.scout.keyframes(*window, cadence=2)]


def at_once(video):
    (start, end), _ = video.scout.fetch_spans(0, video.duration)[1:]
    return list(video.scout.keyframes(start, end + 0.02, cadence=2))


def megabytes(twitch):
    return sum(request.size for request in twitch.requests(path="/1.ts")) / 1e6


@pytest.mark.parametrize("encoding", ENCODINGS.values(), ids=ENCODINGS)
def test_the_same_frames_come_for_fewer_bytes(twitch, heavy, watch, encoding):
    video = watch(vod := heavy(**encoding))
    opening(video)
    times = checked_times(stepped(video))

    assert megabytes(twitch) < 3
    assert (len(times), times) == (6, checked_times(at_once(watch(vod))))


def test_a_keyframe_every_second_gives_the_same_frames_too(heavy, watch):
    video = watch(vod := heavy(keyframes=1))
    opening(video)

    assert checked_times(stepped(video)) == checked_times(at_once(watch(vod)))


def test_keyframes_at_a_scenes_cut_are_not_passed_over(tmp_path, add_vod, watch):
    (tmp_path / "chunked").mkdir()
    ffmpeg(
        tmp_path / "chunked",
        "-f lavfi -i testsrc=size=64x36:rate=10:duration=24 -force_key_frames 13.3 -c:v libx264 -pix_fmt yuv420p",
        f"-x264-params keyint=20:min-keyint=1:scenecut=0:{STEADY} -hls_time 10 -hls_playlist_type event {PLAYLIST}",
    )
    vod = add_vod(write_master(tmp_path, {"chunked": variant(1920, 1080)}))
    opening(video := watch(vod))
    stops = [10, 12.1, 13.5, 15.4, 17.4, 19.4, 21.4]
    times = [frame.time for window in pairwise(stops) for frame in video.scout.keyframes(*window, cadence=2)]

    assert times == pytest.approx([10, 12, 13.3, 15.3, 17.3, 19.3, 21.3])


def test_where_the_bit_rate_is_not_steady_the_guessing_stops(tmp_path, twitch, add_vod, watch):
    video = watch(add_vod(write_single(tmp_path, *[10] * 6, x264=f"{STEADY}:bframes=0")))
    for segment in tmp_path.glob("chunked/[1-5].ts"):
        segment.write_bytes(segment.read_bytes() + PADDING * 6000)
    opening(video)
    frames = [
        frame for start in range(10, 60, 10) for frame in video.scout.keyframes(start + 5.9, start + 6.1, cadence=2)
    ]
    guesses = [
        each.path[-4:] for each in twitch.requests(path=".ts") if int(each.headers["range"][6:].split("-")[0]) > 3e6
    ]

    assert (checked_times(frames), guesses) == ([16, 26, 36, 46, 56], ["1.ts", "2.ts", "3.ts"])


def test_the_last_picture_of_a_partial_download_is_not_taken_for_a_still(heavy, watch):
    vod = heavy(fps=50)
    ends = [10.72 + step * 0.04 for step in range(12)]

    assert [checked_times(watch(vod).scout.frames(10.2, end, step=0.5)) for end in ends] == [[10.2, 10.7]] * len(ends)


FAULTS = {
    "error page": {"status": 200},
    "503": {"status": 503},
    "hang-up": {"hang_up": True},
    "broken off": {"status": None, "truncate": True},
    "range ignored": {"status": None, "ignore_range": True},
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_costs_no_frame(twitch, heavy, watch, fault):
    opening(video := watch(heavy()))
    video.scout.first_keyframe_at(10)
    struck = twitch.faults.add(path="/1.ts", count=1, **fault)
    items = stepped(video)

    assert (checked_times(items), gaps_in(items), struck.hits) == ([10, 12, 14, 16, 18, 20], [], 1)
