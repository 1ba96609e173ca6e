"""Take one HLS segment apart into groups of packets."""

import io

import av
import numpy as np
from numpy.typing import NDArray

from sfot.errors import ErrorKind, SfotError
from sfot.media.groups import REORDER_SECONDS, Codec, Group, Packets, cut_into_groups
from sfot.media.transport import PACKET_BYTES, demux_h264

CLOCK_PERIOD = 2**33 / 90_000  # MPEG-TS time stamps wrap after 26.5 hours
_MP4_BOXES = {b"ftyp", b"styp", b"moov", b"moof", b"sidx", b"emsg", b"prft", b"free"}
_MISSING_TAIL_SECONDS = 2.0


def container_format(content: bytes) -> str | None:
    """We name the format ourselves: left to guess, FFmpeg could take a segment for a list of files to open."""
    if len(content) >= PACKET_BYTES and set(content[: PACKET_BYTES * 4 : PACKET_BYTES]) == {0x47}:
        return "mpegts"
    return "mp4" if content[4:8] in _MP4_BOXES else None


def segment_groups(content: bytes, start: float, end: float) -> list[Group]:
    """The last group ends before `end` if the segment holds clearly less video than its playlist says."""
    packets = demux_h264(content) or demux_with_ffmpeg(content)
    offsets, frame_seconds = _offsets(packets.stamps, end - start)
    covered = start + float(offsets.max()) + frame_seconds
    times = np.minimum(start + offsets, end - 0.001).round(6).tolist()
    last = end if covered > end - _MISSING_TAIL_SECONDS else covered
    return list(cut_into_groups(packets.codec, times, packets.keys, last, packets.payload))


def _offsets(stamps: NDArray[np.float64], duration: float) -> tuple[NDArray[np.float64], float]:
    """Seconds from the segment's first picture, and the usual length of one. The clock may wrap or jump on the way."""
    steps = (np.diff(stamps) + CLOCK_PERIOD / 2) % CLOCK_PERIOD - CLOCK_PERIOD / 2
    frame_seconds = duration / len(stamps)
    jumps = (steps > duration) | (steps < -REORDER_SECONDS)
    if len(ordinary := np.sort(np.abs(steps[~jumps]))):
        frame_seconds = float(ordinary[len(ordinary) // 2])
    steps[jumps] = frame_seconds
    offsets = np.concatenate(([0], np.cumsum(steps)))
    return offsets - offsets.min(), frame_seconds


def demux_with_ffmpeg(content: bytes) -> Packets:
    # No protocol is allowed, so nothing in the content can make FFmpeg open a file or a URL.
    options = {"protocol_whitelist": "none", "skip_frame": "all"}
    try:
        with av.open(io.BytesIO(content), "r", container_format(content) or "mp4", options=options) as container:
            if not container.streams.video:
                raise SfotError(ErrorKind.DECODE, "the segment holds no video")
            stream = container.streams.video[0]
            codec = codec_of(stream)
            packets = [packet for packet in container.demux(stream) if packet.size and packet.pts is not None]
            stamps = np.array([packet.pts for packet in packets], np.float64) * float(stream.time_base or 0)
    except (av.FFmpegError, UnicodeDecodeError):
        raise SfotError(ErrorKind.DECODE, "the segment is damaged") from None
    if not packets:
        raise SfotError(ErrorKind.DECODE, "the segment holds no video")
    keys = [index for index, packet in enumerate(packets) if packet.is_keyframe]
    return Packets(codec, stamps, keys, lambda index: bytes(packets[index]))


def codec_of(stream: av.VideoStream) -> Codec:
    if not stream.codec_context:
        raise SfotError(ErrorKind.DECODE, "the video's codec is not supported")
    return Codec(stream.codec_context.name, stream.codec_context.extradata)
