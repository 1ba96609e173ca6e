"""Files as people save them, mostly written by the `ffmpeg` program: odd clocks, odd keyframes, unfinished ends."""

import random
import re
from itertools import pairwise

import pytest

from sfot.errors import ErrorKind, SfotError
from sfot.video import Frame
from tests.support.media import FRAGMENTED, checked_times, clip, ffmpeg, gaps_in, shown_time
from tests.support.worker import sfot  # noqa: F401

# ruff: noqa: F811

EVERY_TWO = list(range(0, 30, 2))
FRAGMENTS = "-movflags frag_keyframe+empty_moov+default_base_moof+skip_trailer"
REFRESH = "intra-refresh=1:bframes=0"


@pytest.fixture
def made(tmp_path):
    """`made(options, name)` has `ffmpeg` copy half a minute of video, which is its first input."""

    def make(options, name, *, before="", **how):
        (tmp_path / "plain.mp4").write_bytes(clip("mp4", 30, **how))
        return ffmpeg(tmp_path, before, "-i plain.mp4", options, "-c:v copy", name)

    return make


@pytest.fixture
def saved(tmp_path):
    def save(*contents):
        (path := tmp_path / "saved").write_bytes(b"".join(contents))
        return path

    return save


def scout(video, start=0, end=None):
    return list(video.scout.keyframes(start, end or video.duration, cadence=2))


def assert_covered(items, start, end, *, shift=0, tolerance=0.011):
    """No gap, no stretch without a frame, and each picture is the one from `shift` seconds after its time."""
    assert gaps_in(items) == []
    assert [shown_time(item.picture) - item.time for item in items] == pytest.approx(
        [shift] * len(items), abs=tolerance
    )
    assert max(later - earlier for earlier, later in pairwise([start, *(i.time for i in items), end])) <= 2.7


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.flv", "a.ts", f"{FRAGMENTS} a.mp4", "-live 1 a.mkv"])
@pytest.mark.parametrize("clock", [0, 7200])
def test_the_length_is_the_videos_whatever_the_clock_and_the_audio(made, opened, name, clock):
    video = opened(made(f"-f lavfi -i anullsrc=r=22050:d=36 -c:a mp3 -output_ts_offset {clock}", name))

    assert video.duration == pytest.approx(30, abs=0.2)
    assert_covered(scout(video), 0, 30, tolerance=0.15)
    assert_covered(scout(video, 21), 21, 30, tolerance=0.15)


@pytest.mark.parametrize("clock", [1, 20, 7200])
def test_fragments_saved_from_the_middle_of_a_stream_count_from_zero(saved, opened, clock):
    video = opened(saved(clip("mp4", 30, clock=clock, options=FRAGMENTED)))

    assert video.duration == pytest.approx(30)
    assert (checked_times(scout(video)), gaps_in(scout(video))) == (EVERY_TWO, [])


@pytest.mark.parametrize("audio_clock", [7200, 7210, 13_500])
def test_the_audio_of_fragments_may_be_on_another_clock(made, saved, opened, audio_clock):
    path = made(f"-f lavfi -i anullsrc=r=8000:d=30 -video_track_timescale 8000 {FRAGMENTS}", "a.mp4")
    content = bytearray(path.read_bytes())
    for found in re.finditer(b"tfhd.{4}(.{4}).*?tfdt.{4}(.{8})", bytes(content), re.DOTALL):
        clock = 7200 if int.from_bytes(found[1]) == 1 else audio_clock
        content[slice(*found.span(2))] = (int.from_bytes(found[2]) + clock * 8000).to_bytes(8)
    video = opened(saved(content))

    assert video.duration == pytest.approx(30, abs=0.2)
    assert_covered(scout(video), 0, 30, tolerance=0.15)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.flv", "a.ts"])
def test_audio_that_begins_earlier_starts_the_clock(made, opened, name):
    video = opened(made("-f lavfi -i anullsrc=r=22050:d=38 -c:a mp3", name, before="-itsoffset 8"))

    assert video.duration == pytest.approx(38, abs=0.2)
    assert_covered(scout(video), 8, 38, shift=-8, tolerance=0.15)
    assert scout(video, 0, 5) == []


def test_an_edit_list_hides_what_was_cut_off(made, opened):
    video = opened(made("-t 20", "cut.mp4", before="-ss 7", keyframes=5, x264="bframes=2"))

    assert video.duration == pytest.approx(20, abs=0.3)
    assert_covered(scout(video), 0, 20, shift=7)


@pytest.mark.parametrize("name", ["a.mkv", "a.flv", "-movflags faststart a.mp4", "-movflags dash+global_sidx a.mp4"])
@pytest.mark.parametrize("clock", [0, 12, 7200])
def test_a_truncated_file_still_shows_its_gap(made, saved, opened, name, clock):
    content = made(f"-output_ts_offset {clock}", name, noise=True).read_bytes()
    gaps = gaps_in(scout(opened(saved(content[: len(content) * 19 // 30]))))

    assert gaps == [(pytest.approx(19, abs=1), pytest.approx(30, abs=0.2))]


@pytest.mark.parametrize("name", ["a.mkv", "a.flv"])
@pytest.mark.parametrize("audio", ["-an", "-c:a mp3"])
def test_a_file_truncated_after_a_few_pictures_still_shows_its_gap(made, saved, opened, name, audio):
    content = made(f"-f lavfi -i anullsrc=r=22050:d=30 {audio}", name, fps=1, noise=True, size=(320, 180)).read_bytes()
    gaps = gaps_in(scout(opened(saved(content[: len(content) // 6]))))

    assert gaps == [(pytest.approx(5, abs=1.5), pytest.approx(30, abs=0.2))]


def fragments(start, seconds=10, **how):
    return clip("mp4", seconds, start=start, options=FRAGMENTED, **how)


def without_init(content):
    return content[content.index(b"moof") - 4 :]


JOINED = {
    "the clock restarts": lambda: [fragments(0), fragments(10), fragments(20)],
    "the clock goes on": lambda: [fragments(start, clock=500 + start) for start in (0, 10, 20)],
    "the size changes": lambda: [fragments(0), fragments(10, 20, size=(96, 54), audio=False)],
    "no second init": lambda: [fragments(0), without_init(fragments(10, 20))],
    "an init twice": lambda: [fragments(0), fragments(0).partition(b"moof")[0][:-4], fragments(10, 20)],
    "whole files": lambda: [clip("mp4", 10), clip("mp4", 20, start=10)],
    "junk between": lambda: [fragments(0), bytes(333), fragments(10, 20)],
}


@pytest.mark.parametrize("contents", JOINED.values(), ids=JOINED)
def test_mp4s_saved_into_one_file_are_scanned_end_to_end(saved, opened, contents):
    video = opened(saved(*contents()))

    assert video.duration == pytest.approx(30)
    assert (checked_times(scout(video)), gaps_in(scout(video))) == (EVERY_TWO, [])
    assert checked_times(video.reader.frames(8.5, 12, step=1)) == [8.5, 9.5, 10.5, 11.5]


@pytest.fixture
def stream_parts(made, tmp_path):
    """The init segment, whose edit list starts the clock two hours in, and 15 segments."""
    layout = "-hls_time 2 -hls_list_size 0 -hls_segment_type fmp4 -hls_segment_filename %d.m4s"
    made(f"-f lavfi -i anullsrc=r=48000:d=30 -output_ts_offset 7200 {layout}", "a.m3u8", x264="bframes=3")
    return (tmp_path / "init.mp4").read_bytes(), [(tmp_path / f"{index}.m4s").read_bytes() for index in range(15)]


def test_a_stream_joined_late_has_no_gap_for_what_came_before(saved, opened, stream_parts):
    init, segments = stream_parts
    video = opened(saved(init, *segments[4:]))

    assert video.duration == pytest.approx(22, abs=0.3)
    assert_covered(scout(video), 0, 22, shift=8, tolerance=0.3)


def test_an_init_before_every_segment_does_not_stretch_the_clock(saved, opened, stream_parts):
    init, segments = stream_parts

    assert_covered(scout(opened(saved(*(init + segment for segment in segments)))), 0, 30, tolerance=0.3)


@pytest.mark.parametrize("name", ["a.ts", "-live 1 a.mkv", f"{FRAGMENTS} a.mp4"])
def test_zeros_left_by_a_crash_are_no_gap(made, saved, opened, name):
    assert_covered(scout(opened(saved(made("", name).read_bytes(), bytes(300_000)))), 0, 30)


def test_a_recorder_that_restarts_inside_a_fragment_loses_only_that_fragment(saved, opened):
    first = fragments(0, 12, noise=True)
    video = opened(saved(first[: first.rindex(b"mdat") + 500], fragments(10, 20)))

    assert (checked_times(scout(video)), gaps_in(scout(video))) == (EVERY_TWO, [])


@pytest.mark.parametrize("name", ["a.mkv", "-live 1 a.mkv", "a.flv"])
def test_other_joined_files_are_refused(made, saved, opened, name):
    content = made("", name).read_bytes()

    with pytest.raises(SfotError, match="starts again") as raised:
        scout(opened(saved(content, content)))
    assert (raised.value.kind, raised.value.transient) == (ErrorKind.DECODE, False)


GROWING = ["-live 1 a.mkv", "a.ts", "-flvflags no_duration_filesize a.flv", f"{FRAGMENTS} a.mp4"]


@pytest.mark.thorough
@pytest.mark.parametrize("name", GROWING)
def test_a_file_being_written_is_scanned_as_far_as_it_goes(made, saved, opened, name):
    how = {"noise": True, "keyframes": 4, "x264": "bframes=2"}
    content = made("-f lavfi -i anullsrc=r=22050:d=30 -c:a mp3", name, **how).read_bytes()
    rng = random.Random(0)
    in_headers = [found.start() + shift for found in re.finditer(b"moof", content) for shift in (-2, 30, 200)]
    for size in [*rng.sample(range(len(content) // 5, len(content)), 12), *in_headers[6:12]]:
        video = opened(saved(content[:size]))

        assert video.duration == pytest.approx(30 * size / len(content), abs=2)
        assert_covered(scout(video), 0, video.duration, tolerance=0.3)


ODD_KEYFRAMES = {
    "intra refresh": {"x264": REFRESH, "size": (320, 36)},
    "slow intra refresh with B-frames": {"x264": "intra-refresh=1:bframes=2", "keyframes": 7, "size": (320, 36)},
    "open GOPs": {"x264": "bframes=3:b-adapt=0:open-gop=1"},
    "one keyframe": {"keyframes": 99},
}
CONTAINERS = ["a.mkv", "a.mp4", "a.ts", "-hls_time 4 -hls_flags split_by_time -hls_playlist_type vod a.m3u8"]


@pytest.mark.parametrize("name", CONTAINERS, ids=["MKV", "MP4", "TS", "HLS"])
@pytest.mark.parametrize("how", ODD_KEYFRAMES.values(), ids=ODD_KEYFRAMES)
def test_any_window_of_video_without_regular_keyframes_is_scanned(made, opened, name, how):
    video = opened(made("", name, **how))
    tolerance = 0.31 if name.endswith("m3u8") else 0.011  # a segment may open with B-frames that precede its cut

    for start in (0, 7, 14.5, 22):
        assert_covered(scout(video, start), start, 30, tolerance=tolerance)
        between = checked_times(video.reader.frames(start + 0.5, start + 3, step=1), tolerance)
        assert between == pytest.approx([start + 0.5, start + 1.5, start + 2.5], abs=tolerance)


def test_one_keyframe_serves_a_long_playlist(tmp_path, opened):
    (tmp_path / "plain.mp4").write_bytes(clip("mp4", 200, keyframes=999, fps=2))
    video = opened(ffmpeg(tmp_path, "-i plain.mp4 -c copy", CONTAINERS[-1].replace("time 4", "time 10")))

    assert_covered(scout(video, 170), 170, 200)


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
@pytest.mark.parametrize("how", [{}, ODD_KEYFRAMES["intra refresh"]], ids=["plain", "intra refresh"])
@pytest.mark.parametrize("start", [4, 5])
def test_a_recording_may_begin_between_keyframes(tmp_path, opened, name, how, start):
    (tmp_path / "whole.ts").write_bytes(clip("mpegts", 30, **how))
    items = scout(opened(ffmpeg(tmp_path, "-i whole.ts -c copy -copyinkf -ss", start, name)))

    assert_covered(items, 2, 30 - start, shift=start)


def test_a_long_wait_for_the_first_keyframe_is_a_gap(made, opened):
    items = scout(opened(made("-ss 2 -copyinkf", "a.ts", keyframes=10)))

    assert (gaps_in(items), items[1].time) == ([(pytest.approx(0, abs=0.11), 8)], 8)


OTHER_CODECS = [
    "-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none:keyint=25:open-gop=1 a.ts",
    "-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none:keyint=20:intra-refresh=1:bframes=0 a.mkv",
    "-c:v libvpx -deadline realtime -g 999 a.ivf",
    "-c:v libaom-av1 -cpu-used 8 -usage realtime -g 50 a.webm",
    "-c:v mpeg2video -r 25 -bf 2 a.mpg",
    "-c:v mpeg2video -r 25 a.mxf",
    "-c:v mpeg4 -bf 2 a.avi",
    "-c:v ffv1 a.nut",
]


@pytest.mark.parametrize("how", OTHER_CODECS)
def test_other_codecs_and_containers(tmp_path, opened, how):
    (tmp_path / "plain.mp4").write_bytes(clip("mp4", 12, size=(128, 128)))
    video = opened(ffmpeg(tmp_path, "-i plain.mp4", how))

    for start in (0, 7):
        assert_covered(scout(video, start), start, 12, tolerance=0.21)


def test_an_flvs_audio_may_begin_after_ffmpeg_has_listed_the_streams(made, opened):
    path = made("-itsoffset 100 -f lavfi -i anullsrc=r=22050:d=1 -c:a mp3", "a.flv")
    content = bytearray(path.read_bytes())
    content[4] = 1  # the header announces video alone
    path.write_bytes(content)

    assert_covered(scout(opened(path)), 0, 30)


def test_a_piped_avi_promises_no_length(made, saved, opened, capfdbinary):
    made("-f avi", "-")
    video = opened(saved(capfdbinary.readouterr().out))

    assert video.duration == pytest.approx(30, abs=0.2)
    assert_covered(scout(video), 0, 30, tolerance=0.11)


@pytest.mark.parametrize("name", CONTAINERS, ids=["MKV", "MP4", "TS", "HLS"])
@pytest.mark.parametrize("b_frames", [0, 2])
def test_a_recording_that_pauses_while_the_screen_is_still_goes_on_without_a_keyframe(tmp_path, opened, name, b_frames):
    (tmp_path / "plain.mp4").write_bytes(clip("mp4", 30))
    dropping = "-vf select='not(between(t,4.95,12.95))' -fps_mode vfr"
    video = opened(ffmpeg(tmp_path, "-i plain.mp4", dropping, f"-bf {b_frames} -g 999 -sc_threshold 0", name))

    for start in (0, 9, 16):
        items = scout(video, start)
        assert all(first > 4.5 and last < 13.5 for first, last in gaps_in(items))
        later = [item for item in items if isinstance(item, Frame) and item.time > 13.5]
        assert_covered(later, max(start, 13), 30, tolerance=0.31)


@pytest.mark.parametrize("name", CONTAINERS[:3])
def test_the_picture_that_stays_through_a_pause_is_scouted(tmp_path, opened, name):
    (tmp_path / "plain.mp4").write_bytes(clip("mp4", 30))
    video = opened(ffmpeg(tmp_path, "-i plain.mp4 -vf select='not(between(t,4.95,12.95))' -fps_mode vfr -bf 0", name))

    assert 4.9 in checked_times(scout(video))


@pytest.mark.parametrize("name", ["a.mp4", "-hls_playlist_type vod a.m3u8"])
def test_8k_is_refused_by_its_size(sfot, tmp_path, name):
    path = ffmpeg(tmp_path, "-f lavfi -i color=s=7680x4320:r=1:d=2 -preset ultrafast -threads 1", name)

    assert "7680x4320, over the limit of 4096x2304" in sfot("run", path).error["message"]


@pytest.mark.parametrize("rate", ["-crf 23", "-b:v 300k -maxrate 300k -bufsize 300k -nal-hrd cbr"])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_cut_between_two_keyframes_shows_in_the_sizes_of_the_pictures(tmp_path, opened, name, rate):
    scenes = "-f lavfi -i testsrc2=s=320x180:r=30:d=12 -f lavfi -i mandelbrot=s=320x180:r=30"
    cut_in = "-filter_complex overlay=enable='between(t,9,11)':shortest=1"
    track = opened(ffmpeg(tmp_path, scenes, cut_in, "-c:v libx264 -g 120 -sc_threshold 0", rate, name)).scout

    assert [track.is_one_shot(start, start + 4) for start in (4, 8)] == [True, False]


@pytest.mark.parametrize("first", [1, 121], ids=["the video's first group", "a later one"])
def test_a_busy_scene_that_fills_a_group_is_not_taken_for_the_shot_around_it(tmp_path, opened, first):
    scenes = "-f lavfi -i testsrc2=s=320x180:r=30:d=9 -f lavfi -i smptehdbars=s=320x180:r=30,noise=c0s=12:c0f=t"
    cut_in = f"-filter_complex overlay=enable='between(n,{first},{first + 118})':shortest=1"
    x264 = "-c:v libx264 -preset superfast -g 120 -sc_threshold 0"
    track = opened(ffmpeg(tmp_path, scenes, cut_in, x264, "a.mkv")).scout

    assert not track.is_one_shot(first // 30, first // 30 + 4)
