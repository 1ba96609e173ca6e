"""Local files."""

import os

import pytest

from sfot.errors import ErrorKind, SfotError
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
