"""Our own MPEG-TS reader agrees with FFmpeg's, and survives any damage."""

import hashlib
import io
import os
import random
import resource
import subprocess
import sys
from contextlib import suppress

import av
import numpy as np
import pytest

from bazaarghost_dagster.demo.packing import TICKS, CodedPicture, Packer
from sfot.errors import SfotError
from sfot.media.demuxing import demux_with_ffmpeg
from sfot.media.sources import open_video
from sfot.media.transport import PACKET_BYTES, demux_h264
from sfot.settings import Settings
from sfot.video import Frame
from tests.support.media import FRAGMENTED, clip, ffmpeg, gaps_in, repacked, segment

ENCODINGS = {
    "usual": {},
    "large pictures with audio": {"noise": True, "audio": True},
    "B-frames": {"x264": "bframes=3:b-adapt=0"},
    "open GOPs": {"x264": "bframes=3:b-adapt=0:open-gop=1"},
    "filler and SEI": {"x264": "bitrate=200:vbv-maxrate=200:vbv-bufsize=400:nal-hrd=cbr"},
    "several slices": {"x264": "slices=3", "noise": True},
    "clock past 32 bits": {"clock": 60_000},
}


def playlist_of(folder, content, seconds):
    (folder / "0.ts").write_bytes(content)
    (path := folder / "index.m3u8").write_text(f"#EXTM3U\n#EXTINF:{seconds},\n0.ts\n#EXT-X-ENDLIST\n")
    return path


def assert_same_packets(content):
    ours, theirs = demux_h264(content), demux_with_ffmpeg(content)

    assert ours.keys == theirs.keys
    assert ours.stamps == pytest.approx(theirs.stamps, abs=1e-6)
    assert all(ours.payload(index) == theirs.payload(index) for index in range(len(theirs.stamps)))


def digests(video):
    return [hashlib.md5(frame.picture.to_ndarray()).hexdigest() for frame in video.reader.frames(0, 99, step=0)]


def ffmpegs_digests(folder):
    listing = ffmpeg(folder, "-i 0.ts -map 0:v -vsync passthrough -f framemd5 digests").read_text()
    return [line.split()[-1] for line in listing.splitlines() if not line.startswith("#")]


@pytest.mark.parametrize("how", ENCODINGS.values(), ids=ENCODINGS)
def test_agrees_with_ffmpeg_however_the_pictures_are_packed(tmp_path, opened, how):
    rng, padded = random.Random(0), clip("mpegts", 6, **how)
    choices = [lambda _: True, lambda picture: picture.is_key, *[lambda _: rng.random() < 0.5] * 3]
    playlist_of(tmp_path, padded, 6)
    expected = ffmpegs_digests(tmp_path)
    if how is ENCODINGS["open GOPs"]:  # pictures that lean on the group before their own are never chosen
        del expected[37:40], expected[17:20]
    for content in [padded, *(repacked(padded, spills=spills) for spills in choices)]:
        assert_same_packets(content)
        assert digests(opened(playlist_of(tmp_path, content, 6))) == expected


def test_agrees_with_ffmpeg_wherever_a_picture_ends_in_its_packet():
    with av.open(io.BytesIO(clip("mpegts", 4, noise=True))) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
    rng = random.Random(0)
    for _ in range(40):
        fillers = [b"\0\0\1\x0c" + b"\xff" * rng.randrange(PACKET_BYTES) + b"\x80" for _ in packets]
        pictures = [
            CodedPicture(bytes(packet) + filler, packet.pts, packet.dts, packet.is_keyframe)
            for packet, filler in zip(packets, fillers, strict=True)
        ]
        assert_same_packets(Packer().segment(pictures, 4 * TICKS))


def test_real_segments_give_ffmpegs_pictures(tmp_path, opened, footage):
    if not (paths := sorted(footage.glob("twitch/*.ts"))):
        pytest.skip("needs real Twitch segments in the footage's twitch/")
    for path in paths:
        content = path.read_bytes()
        seconds = np.ptp(demux_with_ffmpeg(content).stamps) + 0.02
        assert_same_packets(content)
        assert digests(opened(playlist_of(tmp_path, content, seconds))) == ffmpegs_digests(tmp_path)


def test_keyframes_are_found_without_the_random_access_indicator():
    content = bytearray(segment(6))
    for offset in range(0, len(content), PACKET_BYTES):
        if content[offset + 3] & 0x20 and content[offset + 4]:
            content[offset + 5] &= ~0x40

    assert demux_h264(bytes(content)).keys == [0, 20, 40]


@pytest.mark.parametrize(
    "content",
    [lambda: b"", lambda: clip("mpegts", 2, codec="mpeg2video"), lambda: clip("mpegts", 2)[PACKET_BYTES * 4 :]],
    ids=["nothing", "another codec", "begins inside a picture"],
)
def test_the_unusual_is_left_to_ffmpeg(content):
    assert demux_h264(content()) is None


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 6)):
        # Mostly aimed at the first bytes of a packet, and at the first packets, where the headers and tables are.
        row = rng.randrange(rng.choice([12, len(content) // PACKET_BYTES + 1])) * PACKET_BYTES
        place, length = row + rng.randrange(rng.choice([40, PACKET_BYTES])), rng.choice([1, 1, 1, 4, PACKET_BYTES])
        same_length = [rng.randbytes(length), bytes(length), b"\xff" * length]
        content[place : place + length] = rng.choice([*same_length * 3, b"", content[place : place + length] * 2])
    return bytes(content[: rng.choice([None, None, rng.randrange(len(content) + 1)])])


def scan_damaged_copies(folder):
    """Each ends in frames and gaps within its time, or in a clear error: as a segment, and as a file."""
    originals = [segment(3, noise=True, keyframes=1, x264="bframes=2"), clip("mp4", 3, keyframes=1, options=FRAGMENTED)]
    outcomes = set()
    for seed in range(300):
        playlist = playlist_of(folder, damaged(originals[seed % 2], random.Random(seed)), 3)
        for source in (playlist, folder / "0.ts"):
            with suppress(SfotError), open_video(str(source), Settings()) as video:
                items = list(video.reader.frames(0, 3, step=0.3))
                assert all(-0.01 < item.time < 3.3 for item in items if isinstance(item, Frame)), seed
                assert all(0 <= start <= end <= 3 for start, end in gaps_in(items)), seed
                assert items or source != playlist, seed
                outcomes.add(bool(gaps_in(items)))
    assert outcomes == {False, True}


@pytest.mark.thorough
def test_damage_is_survived_within_a_cap_on_time_and_memory(tmp_path, pytestconfig):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    code = "import pathlib, runpy, sys; runpy.run_path(sys.argv[1])['scan_damaged_copies'](pathlib.Path(sys.argv[2]))"
    done = subprocess.run(
        [sys.executable, "-c", code, __file__, tmp_path],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread reserves memory
        preexec_fn=cap,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
