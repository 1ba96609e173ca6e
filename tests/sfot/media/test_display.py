"""The worker reads what a player would display."""

import struct

import av
import numpy as np
import pytest

from sfot.vision.picture import Picture
from tests.support.media import ffmpeg, gaps_in

WIDTH, HEIGHT = 128, 72
PATTERN = f"-f lavfi -i testsrc2={WIDTH}x{HEIGHT}:r=5:d=0.2,loop=19:1"
X264 = "-c:v libx264 -preset ultrafast -qp 8 -g 10 -pix_fmt yuv420p"
HLS = "-hls_time 2 -hls_playlist_type vod"


@pytest.fixture(scope="module")
def upright(tmp_path_factory):
    with av.open(ffmpeg(tmp_path_factory.mktemp("display"), PATTERN, X264, "upright.mp4")) as container:
        return Picture.from_frame(next(container.decode(video=0))).luma.astype(int)


def assert_shown_as(upright, video, count=4):
    items = [*video.reader.frames(0, 99, step=1)]
    assert (len(items), gaps_in(items)) == (count, [])
    for item in [*items, *video.reader.frames(items[-1].time, 99, step=1)]:
        assert item.picture.width / item.picture.height == pytest.approx(WIDTH / HEIGHT, rel=0.02)
        luma = Picture.from_frame(item.picture.reformat(WIDTH, HEIGHT)).luma
        assert np.abs(luma - upright).mean() < 4


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", f"{HLS} a.m3u8", f"{HLS} -hls_segment_type fmp4 a.m3u8"])
@pytest.mark.parametrize("size", ["96:72", "192:72"], ids=["wide pixels", "tall pixels"])
def test_sample_aspect_in_the_bitstream(tmp_path, opened, upright, name, size):
    assert_shown_as(upright, opened(ffmpeg(tmp_path, PATTERN, f"-vf scale={size},setdar=16/9", X264, name)))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", f"{HLS} -hls_segment_type fmp4 a.m3u8"])
@pytest.mark.parametrize("stored", ["scale=96:72,setsar=1", "setsar=2"], ids=["unstated", "misstated"])
def test_the_containers_aspect_comes_first(tmp_path, opened, upright, name, stored):
    ffmpeg(tmp_path, PATTERN, "-vf", stored, X264, "stored.h264")
    ffmpeg(tmp_path, "-r 5 -i stored.h264 -c copy stored.mp4")
    path = ffmpeg(tmp_path, "-i stored.mp4 -c copy -aspect 16:9", name)

    assert_shown_as(upright, opened(path))


TURNS = {
    "quarter turn": ("transpose=clock", 90, False, False),
    "half turn": ("hflip,vflip", 180, False, False),
    "three quarters": ("transpose=cclock", -90, False, False),
    "mirrored": ("hflip", 0, True, False),
    "upside down": ("vflip", 0, False, True),
    "turned and mirrored": ("hflip,transpose=clock", 90, True, False),
    "turned, with tall pixels": ("scale=96:72,transpose=clock", 90, False, False),
}


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.m3u8"])
@pytest.mark.parametrize(("stored", "degrees", "hflip", "vflip"), TURNS.values(), ids=TURNS)
def test_a_display_matrix(tmp_path, opened, upright, name, stored, degrees, hflip, vflip):
    options = {"hls_segment_type": "fmp4", "hls_playlist_type": "vod", "hls_time": "2"} if name == "a.m3u8" else {}
    with (
        av.open(ffmpeg(tmp_path, PATTERN, "-vf", stored, X264, "stored.mp4")) as source,
        av.open(tmp_path / name, "w", options=options) as target,
    ):
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(degrees, hflip, vflip)
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                target.mux(packet)

    assert_shown_as(upright, opened(tmp_path / name))


def test_a_turn_stated_in_the_bitstream(tmp_path, opened, upright):
    stated = "-bsf:v h264_metadata=display_orientation=insert:rotate=180"

    assert_shown_as(upright, opened(ffmpeg(tmp_path, PATTERN, "-vf hflip,vflip", X264, stated, "a.ts")))


def test_the_containers_cropping(tmp_path, opened, upright):
    path = ffmpeg(tmp_path, PATTERN, "-vf pad=160:120:8:32:white,setsar=1", X264, "a.mp4")
    content = bytearray(path.read_bytes())
    # The clean aperture: its size, and how far its centre is from the picture's, each as a fraction.
    aperture = struct.pack(">I4s8i", 40, b"clap", WIDTH, 1, HEIGHT, 1, -8, 1, 8, 1)
    place = content.rindex(b"avcC") - 4
    for kind in (b"avc1", b"stsd", b"stbl", b"minf", b"mdia", b"trak", b"moov"):
        box = content.rindex(kind, 0, place) - 4
        struct.pack_into(">I", content, box, int.from_bytes(content[box : box + 4]) + len(aperture))
    path.write_bytes(content[:place] + aperture + content[place:])

    assert_shown_as(upright, opened(path))


@pytest.mark.parametrize(
    "how",
    [f"{X264} -pix_fmt yuvj420p", "-c:v libvpx-vp9 -deadline realtime -crf 4", "-c:v mjpeg -q:v 2", "-c:v ffv1"],
    ids=["H.264", "VP9", "MJPEG", "FFV1"],
)
@pytest.mark.parametrize("shape", ["null", "scale=96:72"], ids=["square", "anamorphic"])
def test_full_range_colour(tmp_path, opened, upright, how, shape):
    path = ffmpeg(tmp_path, PATTERN, f"-vf {shape},scale=out_range=full -color_range pc", how, "a.mkv")

    assert_shown_as(upright, opened(path))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4", "a.flv"])
def test_the_size_and_aspect_may_change_midway(tmp_path, opened, upright, name):
    for index, size in enumerate(["96:72", "256:144"]):
        ffmpeg(tmp_path, PATTERN, f"-vf scale={size}", X264, f"{index}.ts")
    (tmp_path / "list").write_text("file 0.ts\nfile 1.ts\n")

    assert_shown_as(upright, opened(ffmpeg(tmp_path, "-f concat -i list -c copy", name)), count=8)


def test_an_flv_may_send_new_parameters_midway(tmp_path, opened, upright):
    ffmpeg(tmp_path, PATTERN, X264, "0.flv")
    ffmpeg(tmp_path, PATTERN, "-vf scale=256:144", X264, "-output_ts_offset 4 1.flv")
    first, second = ((tmp_path / name).read_bytes() for name in ("0.flv", "1.flv"))
    after_metadata = 13 + 11 + int.from_bytes(second[14:17]) + 4
    (tmp_path / "a.flv").write_bytes(first + second[after_metadata:])

    assert_shown_as(upright, opened(tmp_path / "a.flv"), count=8)


def test_the_default_of_several_videos_is_read(tmp_path, opened, upright):
    streams = "-map 0 -map 0 -filter:v:0 negate -disposition:v:0 0 -disposition:v:1 default"

    assert_shown_as(upright, opened(ffmpeg(tmp_path, PATTERN, streams, X264, "a.mkv")))
