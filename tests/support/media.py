"""Odd videos for the worker. Every picture shows its own true time as a bar code, so a test can check the clock."""

import io
import subprocess
from fractions import Fraction
from functools import cache
from itertools import pairwise

import av
import numpy as np

from bazaarghost_dagster.demo.packing import CodedPicture, Packer
from sfot.media.mp4 import boxes
from sfot.records import Gap
from sfot.video import Frame

BITS = 16
PLAYLIST = "index-dvr.m3u8"
FRAGMENTED = (("movflags", "frag_keyframe+empty_moov+default_base_moof+frag_discont+delay_moov"),)


def shown_time(picture):
    row = picture.to_ndarray(format="gray")[2]
    bits = [row[(2 * bit + 1) * picture.width // (2 * BITS)] > 128 for bit in range(BITS)]
    return sum(int(is_set) << bit for bit, is_set in enumerate(bits)) / 100


def checked_times(items, tolerance=0.011):
    """The frames' times, after checking that each picture is the one from that time."""
    frames = [item for item in items if isinstance(item, Frame)]
    for frame in frames:
        assert abs(shown_time(frame.picture) - frame.time) <= tolerance, (shown_time(frame.picture), frame.time)
    return [round(frame.time, 2) for frame in frames]


def gaps_in(items):
    return [(round(item.start, 2), round(item.end, 2)) for item in items if isinstance(item, Gap)]


def _picture(time, width, height, noise):
    code = round(time * 100)
    planes = np.full((height * 3 // 2, width), 128, np.uint8)
    planes[:height] = np.where(code >> (np.arange(width) * BITS // width) & 1, 235, 16)
    if noise:
        planes[height // 2 : height] = np.random.default_rng(code).integers(0, 255, (height - height // 2, width))
    return av.VideoFrame.from_ndarray(planes, "yuv420p")


def encode(
    target,
    container_format,
    seconds,
    *,
    start=0,
    clock=0,
    size=(64, 36),
    fps=10,
    keyframes=2,
    codec="libx264",
    x264="bframes=0",
    audio=False,
    noise=False,
    options=(),
):
    """Pictures showing `start` onwards, stamped from `clock`. `noise` makes the video large."""
    interval = round(keyframes * fps)
    tuning = {
        "libx264": {"preset": "superfast", "x264-params": f"keyint={interval}:scenecut=0:threads=1:{x264}"},
        "libx265": {"preset": "ultrafast", "x265-params": f"keyint={interval}:scenecut=0:pools=none:log-level=none"},
        "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "g": str(interval), "keyint_min": str(interval)},
    }
    with av.open(target, "w", format=container_format, options=dict(options)) as container:
        sound = container.add_stream("aac", rate=8000, layout="mono") if audio else None
        stream = container.add_stream(
            codec, rate=fps, options=tuning.get(codec, {"g": str(interval), "sc_threshold": "999999999"})
        )
        stream.width, stream.height, stream.pix_fmt = *size, "yuv420p"
        for index in range(round(seconds * fps)):
            picture = _picture(start + index / fps, *size, noise)
            picture.pts, picture.time_base = round(clock * fps) + index, Fraction(1, fps)
            container.mux(stream.encode(picture))
            if sound:
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 // fps), np.float32), "fltp", "mono")
                silence.sample_rate, silence.pts = 8000, picture.pts * (8000 // fps)
                container.mux(sound.encode(silence))
        for each in filter(None, (stream, sound)):
            container.mux(each.encode(None))


@cache
def clip(container_format, seconds, **how):
    content = io.BytesIO()
    encode(content, container_format, seconds, **how)
    return content.getvalue()


def repacked(content, **how):
    """An MPEG-TS segment's H.264, packed Twitch's way."""
    with av.open(io.BytesIO(content)) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
        pictures = [CodedPicture(bytes(packet), packet.pts, packet.dts, packet.is_keyframe) for packet in packets]
        return Packer(**how).segment(pictures, sum(packet.duration for packet in packets))


@cache
def segment(seconds, **how):
    """Twitch serves only H.264 in MPEG-TS, so any other codec keeps FFmpeg's packing."""
    content = clip("mpegts", seconds, **how)
    return content if "codec" in how else repacked(content)


def ffmpeg(folder, *words):
    """Run the `ffmpeg` program, for files that are not of our own making. The last word names the result."""
    words = [word for each in words for word in str(each).split()]
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *words], cwd=folder, check=True)
    return folder / words[-1]


def write_rendition(folder, lengths=(10, 10, 10), *, clock=61, fmp4=False, changes=None, **how):
    """`changes` maps a segment's position to what is different from there on, after a discontinuity."""
    folder.mkdir(parents=True)
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:10", "#EXT-X-PLAYLIST-TYPE:EVENT", "#EXT-X-TWITCH-ELAPSED-SECS:0.000"]
    position = 0
    for index, length in enumerate(lengths):
        if changed := dict((changes or {}).get(index, {})):
            lines.append("#EXT-X-DISCONTINUITY")
            clock = changed.pop("clock", clock)
            how |= changed
        name = f"{index}.mp4" if fmp4 else f"{index}.ts"
        if fmp4:
            content = clip("mp4", length, start=position, clock=clock, options=FRAGMENTED, **how)
            cut = content.index(b"moof") - 4
            if index in {0, *(changes or {})}:
                (folder / f"init-{index}.mp4").write_bytes(content[:cut])
                lines.append(f'#EXT-X-MAP:URI="init-{index}.mp4"')
            content = content[cut:]
        else:
            content = segment(length, start=position, clock=clock, **how)
        (folder / name).write_bytes(content)
        lines += [f"#EXTINF:{length:.3f},", name]
        position, clock = position + length, clock + length
    (folder / PLAYLIST).write_text("\n".join([*lines, "#EXT-X-ENDLIST", ""]))


def write_rendition_cut_by_time(folder, seconds, segment_seconds, **how):
    """Segments that need not open on a keyframe."""
    folder.mkdir(parents=True)
    options = {"hls_time": str(segment_seconds), "hls_flags": "split_by_time", "hls_playlist_type": "event"}
    encode(str(folder / PLAYLIST), "hls", seconds, options=options | {"hls_segment_filename": f"{folder}/%d.ts"}, **how)
    for path in folder.glob("*.ts"):
        path.write_bytes(repacked(path.read_bytes()))


def write_twitch_fmp4(folder, seconds):
    """A VOD in Twitch's fMP4: audio as track 1, video on a 1 MHz clock that starts hours in, and segments that open
    on an `emsg` box and hold a fragment for each picture."""
    (rendition := folder / "chunked").mkdir(parents=True)
    (folder / "plain.mp4").write_bytes(clip("mp4", seconds, x264="bframes=2"))
    inputs = f"-f lavfi -i anullsrc=r=48000:d={seconds} -i plain.mp4 -map 0:a -map 1:v -c:v copy"
    flags = "frag_every_frame+empty_moov+default_base_moof+frag_discont+delay_moov+skip_trailer"
    shape = f"-output_ts_offset 19000 -video_track_timescale 1000000 -movflags {flags}"
    content = ffmpeg(folder, inputs, shape, "whole.mp4").read_bytes()
    with av.open(io.BytesIO(content)) as container:
        keyframes = [packet.pos for packet in container.demux(video=0) if packet.is_keyframe]
    fragments = [box.start for box in boxes(io.BytesIO(content)) if box.kind == b"moof"]
    cuts = [fragments[0], *(max(start for start in fragments if start < key) for key in keyframes[5::5]), len(content)]
    message = b"emsg\1\0\0\0" + (1000).to_bytes(4) + bytes(16) + b"https://aomedia.org/emsg/ID3\0\0ID3"
    (rendition / "init-0.mp4").write_bytes(content[: cuts[0]])
    lines = ["#EXTM3U", "#EXT-X-VERSION:6", "#EXT-X-PLAYLIST-TYPE:EVENT", '#EXT-X-MAP:URI="init-0.mp4"']
    for index, (first, last) in enumerate(pairwise(cuts)):
        (rendition / f"{index}.mp4").write_bytes((len(message) + 4).to_bytes(4) + message + content[first:last])
        lines += ["#EXTINF:10.000,", f"{index}.mp4"]
    (rendition / PLAYLIST).write_text("\n".join([*lines, "#EXT-X-ENDLIST", ""]))
    return write_master(folder, {"chunked": variant(1920, 1080, 60)})


def variant(width, height, fps=30, *, bandwidth=1_000_000, codecs="avc1.4D001F,mp4a.40.2", name=None):
    resolution = f",RESOLUTION={width}x{height},FRAME-RATE={fps}" if height else ""
    return f'BANDWIDTH={bandwidth},CODECS="{codecs}"{resolution},STABLE-VARIANT-ID="{name or f"{height}p{fps}"}"'


def write_master(folder, variants):
    """`variants` maps each rendition's folder to its attributes."""
    lines = [f"#EXT-X-STREAM-INF:{attributes}\n{name}/{PLAYLIST}\n" for name, attributes in variants.items()]
    (folder / "master.m3u8").write_text("".join(["#EXTM3U\n", *lines]))
    return folder


def write_single(folder, *lengths, **how):
    """A VOD with one rendition, `chunked`, as on a channel that is given no transcodes."""
    write_rendition(folder / "chunked", lengths or (10, 10, 10), **how)
    return write_master(folder, {"chunked": variant(1920, 1080, 60)})


def as_one_file(rendition_folder):
    """A rendition's segments as an MP4 file."""
    content = io.BytesIO()
    with av.open(str(rendition_folder / PLAYLIST)) as source, av.open(content, "w", format="mp4") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        first = source.streams.video[0].start_time
        for packet in source.demux(video=0):
            if packet.size:
                packet.pts, packet.dts, packet.stream = packet.pts - first, packet.dts - first, stream
                target.mux(packet)
    return content.getvalue()
