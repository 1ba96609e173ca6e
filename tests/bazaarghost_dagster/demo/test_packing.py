# ruff: noqa: F811
import io

import av
import numpy as np

from tests.support.media import clip, ffmpeg, repacked
from tests.support.twitch import vod_folder  # noqa: F401


def decode(content):
    with av.open(io.BytesIO(content)) as container:
        return [(frame.pts, frame.to_ndarray()) for frame in container.decode(video=0)]


def test_packing_changes_no_picture_and_no_time():
    original = clip("mpegts", 4, clock=60_000, noise=True, x264="bframes=2")

    np.testing.assert_equal(decode(repacked(original)), decode(original))


def test_the_demo_lists_audio_then_video_then_id3(vod_folder):
    with av.open(vod_folder / "480p10/1.ts") as container:
        assert [stream.type for stream in container.streams] == ["audio", "video", "data"]
        assert container.streams.data[0].name == "timed_id3"
        assert bytes(next(container.demux(data=0))).startswith(b"ID3")


def test_the_demos_pictures_spill_into_the_next_pes_packet_but_never_a_keyframes(vod_folder):
    rows = np.fromfile(vod_folder / "480p10/1.ts", np.uint8).reshape(-1, 188)
    openings = [row.tobytes() for row in rows if row[1:3].tobytes() == b"\x41\x01"]
    clean = [row.partition(b"\0\0\1\xe0")[2][10:].startswith(b"\0\0\0\1\x09") for row in openings]

    assert clean[::20] == [True] * 5
    assert not all(clean[1::20])  # a picture that fits one packet has nothing to spill


def test_ffmpeg_plays_the_demo_without_a_complaint(tmp_path, vod_folder, capfd):
    (tmp_path / "vod").symlink_to(vod_folder)
    ffmpeg(tmp_path, "-v warning -xerror -i vod/160p10/index-dvr.m3u8 -f null -")

    assert capfd.readouterr().err == ""


def test_ffmpeg_plays_the_tests_segments_without_a_complaint(tmp_path, capfd):
    (tmp_path / "0.ts").write_bytes(repacked(clip("mpegts", 4)))
    ffmpeg(tmp_path, "-v warning -xerror -i 0.ts -map 0:a -map 0:v -f null -")

    assert capfd.readouterr().err == ""


def test_the_demo_can_be_copied_as_a_recorder_would(tmp_path, vod_folder):
    (tmp_path / "vod").symlink_to(vod_folder)

    with av.open(ffmpeg(tmp_path, "-i vod/160p10/index-dvr.m3u8 -c copy -seekable 0 a.mkv")) as container:
        assert len(list(container.decode(video=0))) == 600
