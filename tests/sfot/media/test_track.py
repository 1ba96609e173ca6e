"""Frames come from the right second, however the VOD was encoded and cut."""

from itertools import pairwise

import pytest

from tests.support.media import (
    PLAYLIST,
    checked_times,
    clip,
    ffmpeg,
    gaps_in,
    variant,
    write_master,
    write_rendition_cut_by_time,
    write_single,
)

WRAP = 2**33 / 90_000
EVERY_TWO = list(range(0, 30, 2))
B_FRAMES = "bframes=3:b-adapt=0"

ENCODINGS = {
    "usual": {},
    "with audio": {"audio": True},
    "clock from zero": {"clock": 0},
    "clock wraps inside a segment": {"clock": round(WRAP) - 15},
    "clock wraps with B-frames": {"clock": round(WRAP) - 15, "x264": B_FRAMES},
    "B-frames": {"x264": B_FRAMES},
    "open GOPs": {"x264": f"{B_FRAMES}:open-gop=1"},
    "several slices": {"x264": "slices=2"},
    "60 fps": {"fps": 60},
    "discontinuity resets the clock": {"changes": {1: {"clock": 3}}},
    "discontinuity changes the size": {"changes": {2: {"clock": 9000, "size": (96, 54)}}},
    "fMP4": {"fmp4": True, "clock": 4000, "audio": True},
    "fMP4 with B-frames": {"fmp4": True, "x264": B_FRAMES},
    "fMP4 with three init segments": {"fmp4": True, "changes": {1: {"size": (96, 54)}, 2: {"x264": "cabac=0"}}},
    "HEVC in fMP4": {"fmp4": True, "codec": "libx265", "size": (128, 72)},
    "HEVC in TS": {"codec": "libx265", "size": (128, 72)},
}


@pytest.mark.parametrize("encoding", ENCODINGS.values(), ids=ENCODINGS)
def test_frames_are_at_their_vod_time(tmp_path, add_vod, watch, encoding):
    video = watch(add_vod(write_single(tmp_path, **encoding)))
    keyframes = list(video.scout.keyframes(0, 30, cadence=2))
    frames = list(video.reader.frames(8.5, 23, step=0.5))

    assert checked_times(keyframes) == EVERY_TWO
    assert checked_times(frames) == [8.5 + step / 2 for step in range(29)]
    assert gaps_in(keyframes + frames) == []


def test_time_is_the_sum_of_uneven_segment_lengths(tmp_path, add_vod, watch):
    video = watch(add_vod(write_single(tmp_path, 3.5, 12.2, 0.1, 9.2, 1)))

    assert video.duration == 26
    assert checked_times(video.scout.keyframes(14, 99, cadence=2)) == [15.5, 15.8, 17.8, 19.8, 21.8, 23.8, 25]
    assert [round(end, 3) for _, end in video.reader.fetch_spans(3, 20)] == [3.5, 15.7, 15.8, 20]


def test_the_clock_may_jump_inside_a_segment(tmp_path, add_vod, watch):
    write_single(tmp_path)
    spliced = clip("mpegts", 4, start=10, clock=500) + clip("mpegts", 6, start=14, clock=7)
    (tmp_path / "chunked/1.ts").write_bytes(spliced)

    assert checked_times(watch(add_vod(tmp_path)).scout.keyframes(0, 30, cadence=2)) == EVERY_TWO


def test_old_playlists_have_blank_lines_queries_and_a_last_discontinuity(tmp_path, add_vod, watch):
    playlist = write_single(tmp_path) / "chunked" / PLAYLIST
    text = playlist.read_text().replace(".ts\n", ".ts?start_offset=0&end_offset=9\n\n").replace("\n0.ts", "\n77.ts")
    playlist.write_text(text.replace("#EXT-X-ENDLIST", "#EXT-X-DISCONTINUITY\n#EXT-X-ENDLIST"))
    playlist.with_name("0.ts").rename(playlist.with_name("77.ts"))

    assert checked_times(watch(add_vod(tmp_path)).scout.keyframes(0, 30, cadence=2)) == EVERY_TWO


def test_segments_may_be_byte_ranges_of_one_file(tmp_path, add_vod, watch):
    folder = write_single(tmp_path) / "chunked"
    parts = [(folder / f"{index}.ts").read_bytes() for index in range(3)]
    (folder / "all.ts").write_bytes(b"".join(parts))
    entries = "".join(f"#EXTINF:10,\n#EXT-X-BYTERANGE:{len(part)}\nall.ts\n" for part in parts)
    (folder / PLAYLIST).write_text(f"#EXTM3U\n{entries}#EXT-X-ENDLIST\n")

    assert checked_times(watch(add_vod(tmp_path)).scout.keyframes(0, 30, cadence=2)) == EVERY_TWO


@pytest.mark.parametrize("x264", ["bframes=0", B_FRAMES], ids=["plain", "B-frames"])
def test_long_keyframe_intervals_are_decoded_through(tmp_path, add_vod, watch, x264):
    video = watch(add_vod(write_single(tmp_path, keyframes=10, x264=x264)))

    assert checked_times(video.scout.keyframes(0, 30, cadence=2)) == EVERY_TWO
    assert checked_times(video.scout.keyframes(13, 25, cadence=2)) == [14, 16, 18, 20, 22, 24]
    assert checked_times(video.scout.keyframes_only(3, 30, cadence=2)) == [10, 20]


@pytest.mark.parametrize("start", [0, 5, 13, 24.5])
def test_segments_need_not_open_on_a_keyframe(tmp_path, add_vod, watch, start):
    write_rendition_cut_by_time(tmp_path / "chunked", 40, 4, keyframes=13)
    video = watch(add_vod(write_master(tmp_path, {"chunked": variant(1920, 1080)})))
    items = list(video.scout.keyframes(start, 40, cadence=2))

    assert max(later - earlier for earlier, later in pairwise([start, *checked_times(items), 40])) <= 2.6
    assert gaps_in(items) == []
    assert checked_times(video.reader.frames(start, start + 2, step=1)) == [start, start + 1]


def test_what_depends_on_a_lost_keyframe_is_a_gap(tmp_path, add_vod, watch):
    write_rendition_cut_by_time(tmp_path / "chunked", 40, 4, keyframes=13)
    (tmp_path / "chunked/3.ts").unlink()
    video = watch(add_vod(write_master(tmp_path, {"chunked": variant(1920, 1080)})))
    items = list(video.scout.keyframes(0, 40, cadence=2))

    assert gaps_in(items) == [(12, 16), (16, 20), (20, 24), (24, 26)]
    assert not [time for time in checked_times(items) if 12 <= time < 26]


@pytest.mark.parametrize(
    ("keyframes", "settings", "cadence", "expected"),
    [
        pytest.param(0.5, {}, 2, [0, 2, 4, 6, 8], id="frequent keyframes are thinned"),
        pytest.param(2, {}, 4, [0, 4, 8], id="a slow cadence"),
        pytest.param(2, {}, 1, list(range(10)), id="a quick cadence"),
        pytest.param(2.5, {}, 2, [0, 2.5, 5, 7.5], id="slightly late keyframes will do"),
        pytest.param(10, {"threads": 2}, 2, [0, 2, 4, 6, 8], id="two threads"),
        pytest.param(2.5, {"ikey_only": False}, 2, [0, 2, 4, 6, 8], id="any frame"),
    ],
)
def test_cadence(tmp_path, opened, keyframes, settings, cadence, expected):
    video = opened(write_single(tmp_path, 10, keyframes=keyframes) / "master.m3u8", **settings)

    assert checked_times(video.scout.keyframes(0, 10, cadence=cadence)) == expected


@pytest.mark.parametrize(
    ("keyframes", "cadence", "settings"), [(1, 2, {}), (2, 4, {}), (0.7, 2, {}), (3, 2, {"ikey_only": False})], ids=str
)
def test_every_window_picks_the_same_frames(tmp_path, opened, keyframes, cadence, settings):
    track = opened(write_single(tmp_path, keyframes=keyframes) / "master.m3u8", **settings).scout
    whole = [time for time in checked_times(track.keyframes(0, 30, cadence=cadence)) if time >= 16]

    for start in (1, 3.5, 7, 11):
        assert [time for time in checked_times(track.keyframes(start, 30, cadence=cadence)) if time >= 16] == whole


def test_reading_begins_at_a_keyframe_that_is_just_ahead(tmp_path, opened):
    track = opened(write_single(tmp_path, 10) / "master.m3u8").reader

    assert checked_times(track.frames(3.9, 5, step=0.5)) == [4, 4.5]
    assert checked_times(track.frames(3.9, 4.1, step=0.1)) == [3.9, 4]
    assert checked_times(track.frames(3.9, 4, step=0.5)) == [3.9]


def test_one_iterator_can_rest_while_others_run(tmp_path, opened):
    video = opened(write_single(tmp_path, keyframes=10, x264=B_FRAMES) / "master.m3u8")
    seen = []
    for frame in video.scout.keyframes(0, 30, cadence=2):
        seen += checked_times([frame, next(video.reader.frames(frame.time + 1, 30, step=1))])

    assert seen == list(range(30))


def test_a_window_is_cut_to_the_video(tmp_path, opened):
    track = opened(write_single(tmp_path, 10) / "master.m3u8").scout
    items = list(track.keyframes(-10, 20, cadence=2))

    assert (checked_times(items), gaps_in(items)) == ([0, 2, 4, 6, 8], [])
    assert list(track.frames(10, 20, step=1)) == track.fetch_spans(10, 20) == []


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_b_frames_that_are_stored_seconds_late_are_not_cut_off(tmp_path, opened, container):
    (path := tmp_path / "slow").write_bytes(clip(container, 24, fps=1, keyframes=8, x264=B_FRAMES))

    for time in range(8, 16):
        assert checked_times(opened(path).reader.frames(time, time + 0.5, step=1)) == [time]


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_a_files_spans_begin_at_its_sparse_keyframes_wherever_it_was_read(tmp_path, opened, container):
    (path := tmp_path / "sparse").write_bytes(clip(container, 60, keyframes=7))
    track = opened(path).scout
    next(track.keyframes(0, 1, cadence=2))

    assert [start for start, _ in track.fetch_spans(30, 55)] == [30, 35, 42, 49]


@pytest.mark.parametrize(("size", "skipped"), [((852, 480), "default"), ((1600, 900), "all")])
def test_only_a_large_keyframe_goes_without_deblocking(tmp_path, opened, size, skipped):
    file = ffmpeg(
        tmp_path, f"-f lavfi -i testsrc=size={size[0]}x{size[1]}:duration=0.2 -pix_fmt yuv420p -qp 40 clip.mp4"
    )
    expected = ffmpeg(tmp_path, f"-skip_loop_filter {skipped} -i clip.mp4 -frames 1 first.yuv")
    (frame,) = opened(file).scout.keyframes(0, 1, cadence=2)

    assert frame.picture.to_ndarray().tobytes() == expected.read_bytes()
