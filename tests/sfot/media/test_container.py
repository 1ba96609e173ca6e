"""Local files."""

import io
import os
from itertools import pairwise

import av
import pytest

from sfot.chunk import merge_gaps
from sfot.errors import ErrorKind, SfotError
from sfot.records import Gap
from tests.support.media import FRAGMENTED, checked_times, clip, encode, gaps_in

FILES = {
    "MP4": ("mp4", {"x264": "bframes=3:b-adapt=0"}),
    "MP4 with audio": ("mp4", {"audio": True}),
    "fragmented MP4": ("mp4", {"options": FRAGMENTED}),
    "Matroska": ("matroska", {"x264": "bframes=3:b-adapt=0"}),
    "Matroska never closed": ("matroska", {"options": (("live", "1"),)}),
    "MPEG-TS from 61 s": ("mpegts", {"clock": 61, "noise": True}),
    "MPEG-TS with B-frames": ("mpegts", {"clock": 1, "x264": "bframes=3:b-adapt=0"}),
    "MPEG-TS whose clock wraps": ("mpegts", {"clock": 95_430, "noise": True}),
    "FLV": ("flv", {}),
    "WebM": ("webm", {"codec": "libvpx-vp9"}),
    "AVI": ("avi", {"codec": "mpeg4"}),
}


@pytest.mark.parametrize(("container_format", "how"), FILES.values(), ids=FILES)
def test_frames_are_at_their_time(tmp_path, opened, container_format, how):
    path = tmp_path / "it's a 100% video: no suffix"
    path.write_bytes(clip(container_format, 30, **how))
    video = opened(path)
    late, whole = list(video.reader.frames(21, 24, step=1)), list(video.scout.keyframes(0, 30, cadence=2))

    assert video.duration == pytest.approx(30, abs=0.11)
    assert checked_times(late) == [21, 22, 23]
    assert checked_times(whole) == list(range(0, 30, 2))
    assert checked_times(video.reader.frames(0.5, 2, step=1)) == [0.5, 1.5]
    assert gaps_in(late + whole) == []
    assert video.scout is video.reader


@pytest.mark.parametrize("container_format", ["mp4", "mpegts"])
def test_one_keyframe_in_a_whole_file(tmp_path, opened, container_format):
    path = tmp_path / "video"
    path.write_bytes(clip(container_format, 100, keyframes=100, fps=5))

    track = opened(path).scout
    late = checked_times(track.keyframes(79, 89, cadence=2))
    assert len(late) == 5
    assert late == [time for time in checked_times(track.keyframes(0, 100, cadence=2)) if 79 <= time < 89]


def test_reading_does_not_disturb_the_search(tmp_path, opened):
    (path := tmp_path / "video.mp4").write_bytes(clip("mp4", 30))
    video, seen = opened(path), []
    for frame in video.scout.keyframes(0, 30, cadence=2):
        seen += checked_times([frame, next(video.reader.frames(frame.time + 1, 30, step=1))])

    assert seen == list(range(30))
    assert video.reader.fetch_spans(7, 20) == [(7, 10), (10, 20)]


@pytest.mark.parametrize("container_format", ["mp4", "matroska"])
def test_the_lost_end_of_a_file_is_a_gap(tmp_path, opened, container_format):
    path = tmp_path / "video"
    options = {"movflags": "faststart"} if container_format == "mp4" else {}
    encode(str(path), container_format, 30, noise=True, options=options)
    os.truncate(path, path.stat().st_size // 2)
    track = opened(path).scout

    ((first, last),) = gaps_in(track.keyframes(0, 30, cadence=2))
    assert (12 < first < 18, last) == (True, 30)
    assert gaps_in(track.keyframes(22, 26, cadence=2)) == [(22, 26)]


def without(path, container_format, first, last, **how):
    """A minute of video that has no pictures from `first` to `last`."""
    with (
        av.open(io.BytesIO(clip("matroska", 60, **how))) as source,
        av.open(str(path), "w", format=container_format) as target,
    ):
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size and not first <= packet.pts * packet.time_base < last:
                packet.stream = stream
                target.mux(packet)
    return path


@pytest.mark.parametrize("fps", [1, 10])
@pytest.mark.parametrize("container_format", ["mpegts", "matroska", "flv"])
def test_time_missing_from_the_middle_is_a_gap(tmp_path, opened, container_format, fps):
    track = opened(without(tmp_path / "video", container_format, 30, 40, fps=fps)).scout
    items = list(track.keyframes(0, 60, cadence=2))

    assert gaps_in(items) == [(30, 40)]
    assert checked_times(items) == [*range(0, 30, 2), 30 - 1 / fps, *range(40, 60, 2)]
    for window, gaps in {(20, 35): [(30, 35)], (32, 38): [(32, 38)], (35, 50): [(35, 40)], (20, 30): []}.items():
        assert gaps_in(track.keyframes(*window, cadence=2)) == gaps
    assert gaps_in(track.keyframes(40, 60, cadence=2)) == []


def test_a_zeroed_stretch_is_a_gap(tmp_path, opened):
    content = bytearray(clip("matroska", 60, noise=True))
    first, last = len(content) * 24 // 60, len(content) * 42 // 60
    content[first:last] = bytes(last - first)
    (path := tmp_path / "video.mkv").write_bytes(content)
    gaps = gaps_in(merge_gaps(item for item in opened(path).scout.keyframes(0, 60, cadence=2) if isinstance(item, Gap)))

    assert (20 <= gaps[0][0] <= 25, 42 <= gaps[-1][1] <= 48) == (True, True)
    assert sum(end - start for start, end in gaps) == pytest.approx(gaps[-1][1] - gaps[0][0], abs=0.11)


@pytest.mark.parametrize(("container_format", "held"), [("matroska", 4), ("mpegts", 4), ("mp4", 20)])
def test_a_held_picture_is_no_gap(tmp_path, opened, container_format, held):
    track = opened(without(tmp_path / "video", container_format, 30, 30 + held)).scout

    assert gaps_in(track.keyframes(0, 60, cadence=2)) == []


@pytest.mark.parametrize("x264", ["bframes=0", "bframes=8:b-adapt=0"])
@pytest.mark.parametrize("container_format", ["mpegts", "matroska", "mp4"])
def test_one_picture_a_second_is_no_gap(tmp_path, opened, container_format, x264):
    (path := tmp_path / "video").write_bytes(clip(container_format, 60, fps=1, keyframes=20, clock=0, x264=x264))
    items = list(opened(path).scout.keyframes(0, 60, cadence=2))

    assert gaps_in(items) == []
    assert max(later - earlier for earlier, later in pairwise([0, *checked_times(items), 60])) == 2


JOINS = {
    "a shorter one follows": [(60, 1), (20, 1)],
    "a longer one follows": [(20, 1), (60, 1)],
    "a moment follows": [(100, 1), (1, 1)],
    "a moment goes first": [(8, 1), (1000, 1)],
    "a much earlier clock follows": [(20, 5000), (20, 1)],
    "a moment of a much earlier clock follows": [(100, 5000), (1, 1)],
}


@pytest.mark.parametrize("parts", JOINS.values(), ids=JOINS)
def test_joined_recordings_are_refused_with_the_remedy(tmp_path, opened, parts):
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(clip("mpegts", seconds, clock=clock, fps=2) for seconds, clock in parts))

    with pytest.raises(SfotError, match=r"joined\.ts starts again.*remux") as raised:
        list(opened(path).scout.keyframes(0, 2000, cadence=2))
    assert (raised.value.kind, raised.value.transient) == (ErrorKind.DECODE, False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.mp4", lambda: b""),
        ("notes.mp4", lambda: b"not a video\n" * 99),
        ("still.png", lambda: b"\x89PNG\r\n\x1a\n" + bytes(99)),
        ("unfinished.mp4", lambda: clip("mp4", 30)[:3000]),
        ("list.mp4", lambda: b"ffconcat version 1.0\nfile beside.ts\n"),
        ("playlist.mp4", lambda: b"#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:10,\nbeside.ts\n#EXT-X-ENDLIST\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_video_is_refused(tmp_path, opened, name, content):
    (tmp_path / "beside.ts").write_bytes(clip("mpegts", 10))
    (tmp_path / name).write_bytes(content())

    with pytest.raises(SfotError, match=f"{name} is not a video") as raised:
        opened(tmp_path / name)
    assert (raised.value.kind, raised.value.transient) == (ErrorKind.DECODE, False)


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo], ids=["folder", "pipe"])
def test_only_regular_files_are_opened(tmp_path, opened, make):
    make(tmp_path / "video.mp4")

    with pytest.raises(SfotError, match="is not a file"):
        opened(tmp_path / "video.mp4")
