"""Our own MPEG-TS reader agrees with FFmpeg's, and survives any damage."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sfot.errors import SfotError
from sfot.media.decoding import Decoder
from sfot.media.demuxing import demux_with_ffmpeg, segment_groups
from sfot.media.transport import PACKET_BYTES, demux_h264
from tests.support.media import FRAGMENTED, clip

ENCODINGS = {
    "usual": {},
    "large pictures with audio": {"noise": True, "audio": True},
    "B-frames": {"x264": "bframes=3:b-adapt=0"},
    "open GOPs": {"x264": "bframes=3:b-adapt=0:open-gop=1"},
    "filler and SEI": {"x264": "bitrate=200:vbv-maxrate=200:vbv-bufsize=400:nal-hrd=cbr"},
    "clock past 32 bits": {"clock": 60_000},
}


@pytest.mark.parametrize("how", ENCODINGS.values(), ids=ENCODINGS)
def test_agrees_with_ffmpeg(how):
    content = clip("mpegts", 6, **how)
    ours, theirs = demux_h264(content), demux_with_ffmpeg(content)

    assert ours.keys == theirs.keys
    assert ours.stamps == pytest.approx(theirs.stamps)
    assert all(ours.payload(index) == theirs.payload(index) for index in range(60))


def test_keyframes_are_found_without_the_random_access_indicator():
    content = bytearray(clip("mpegts", 6))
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


# Mostly aimed at the first bytes of the first packets, where the tables and headers are.
places = st.builds(lambda row, column: row * PACKET_BYTES + column, st.integers(0, 12), st.integers(0, 40))
edits = st.lists(st.tuples(places | st.integers(0, 10**6), st.integers(0, 255)), max_size=8)


@pytest.mark.parametrize(("container_format", "options"), [("mpegts", ()), ("mp4", FRAGMENTED)], ids=["TS", "fMP4"])
@settings(max_examples=300)
@given(edits=edits, cut=st.integers(0, 6000))
def test_a_damaged_segment_gives_groups_within_its_time_or_a_clear_error(container_format, options, edits, cut):
    content = bytearray(clip(container_format, 3, options=options))
    for place, value in edits:
        content[place % len(content)] = value

    with contextlib.suppress(SfotError):
        decoder = Decoder(threads=1)
        for group in segment_groups(bytes(content[: len(content) - cut]), 100, 103):
            assert all(100 <= time < 103 for time in group.times)
            assert 100 <= group.end <= 103
            frames = [*decoder.decode(group, range(len(group.times))), *decoder.drain()]
            assert all(100 <= frame.time < 103 for frame in frames)
