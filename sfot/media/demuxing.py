"""Take one HLS segment apart into groups of packets."""

import io
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from sfot.errors import ErrorKind, SfotError
from sfot.media.display import MAX_HEIGHT, MAX_PIXELS, MAX_WIDTH, Display
from sfot.media.groups import REORDER_SECONDS, Codec, Group, Packets, cut_into_groups
from sfot.media.mp4 import boxes
from sfot.media.transport import PACKET_BYTES, demux_h264

log = logging.getLogger(__name__)

CLOCK_PERIOD = 2**33 / 90_000  # MPEG-TS time stamps wrap after 26.5 hours
_MP4_BOXES = {b"ftyp", b"styp", b"moov", b"moof", b"sidx", b"emsg", b"prft", b"free"}
_MISSING_TAIL_SECONDS = 2.0
USUAL_GROUP_SECONDS = 2.0
_KEPT_DISPLAYS = 256
_STATED = ("width", "height", "color_range", "codec_tag", "bits_per_coded_sample")  # some codecs do not carry these

Packet: TypeAlias = "av.Packet[Any]"

_displays: dict[bytes, Display] = {}


def container_format(content: bytes) -> str | None:
    """We name the format ourselves: left to guess, FFmpeg could take a segment for a list of files to open."""
    if len(content) >= PACKET_BYTES and set(content[: PACKET_BYTES * 4 : PACKET_BYTES]) == {0x47}:
        return "mpegts"
    return "mp4" if content[4:8] in _MP4_BOXES else None


def segment_groups(content: bytes, start: float, end: float, *, ordinary: bool = False) -> list[Group]:
    """The last group ends before `end` if the segment holds clearly less video than its playlist says.

    Only FFmpeg may say that, or that the segment is damaged.
    """
    try:
        if not ordinary and (packets := demux_h264(content)):
            groups = _placed(packets, start, end)
            if groups[-1].end == end:
                return groups
    except Exception as error:
        log.debug("the fast reader failed at %g s: %r", start, error)
    return _placed(demux_with_ffmpeg(content), start, end)


def leading_groups(beginning: bytes, start: float, end: float) -> list[Group]:
    """The whole pictures in a segment's first bytes. The last group is given the length that it is likely to have."""
    try:
        packets = demux_h264(beginning)
    except Exception:
        packets = None
    try:
        packets = packets or demux_with_ffmpeg(beginning)
    except SfotError:
        return []
    if not (count := len(packets.stamps) - 1):
        return []
    whole = replace(packets, stamps=packets.stamps[:count], keys=[key for key in packets.keys if key < count])
    *groups, last = _placed(whole, start, end)
    usual = groups[-1].end - groups[-1].start if groups else USUAL_GROUP_SECONDS
    return [*groups, replace(last, end=min(end, max(last.start + usual, max(last.times) + 0.001)))]


def _placed(packets: Packets, start: float, end: float) -> list[Group]:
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
    name = container_format(content) or "mp4"
    if name == "mp4":  # its header says all, and the decoder that would confirm it costs more than the demuxing
        options["codec_whitelist"] = "none"
    try:
        with av.open(io.BytesIO(content), "r", name, options=options, metadata_errors="replace") as container:
            if not container.streams.video:
                raise SfotError(ErrorKind.DECODE, "the segment holds no video")
            stream = container.streams.video[0]
            codec = codec_of(stream)
            timed = list(stamped(packets_of(container, stream)))
            packets = [packet for _, packet in timed]
            if name == "mp4":
                codec = replace(codec, display=_display(content, stream, packets))
    except (av.FFmpegError, UnicodeDecodeError):
        raise SfotError(ErrorKind.DECODE, "the segment is damaged") from None
    if not packets:
        raise SfotError(ErrorKind.DECODE, "the segment holds no video")
    keys = [index for index, packet in enumerate(packets) if packet.is_keyframe]
    return Packets(codec, np.array([stamp for stamp, _ in timed]), keys, lambda index: bytes(packets[index]))


def _display(content: bytes, stream: av.VideoStream, packets: list[Packet]) -> Display:
    """Found once for each init segment, since it costs a picture."""
    init = b"".join(content[box.start : box.end] for box in boxes(io.BytesIO(content)) if box.kind == b"moov")
    if not (display := _displays.get(init)):
        if len(_displays) >= _KEPT_DISPLAYS:
            _displays.clear()
        display = _displays[init] = Display.of(stream, packets)
    return display


def packets_of(container: InputContainer, *streams: av.VideoStream) -> Iterator[Packet]:
    """Of all streams, if none is named."""
    with suppress(IndexError):  # PyAV may raise it after the last packet, if a stream has appeared midway
        yield from container.demux(*streams)


def stamped(packets: Iterable[Packet]) -> Iterator[tuple[float, Packet]]:
    """With seconds on the stream's clock. MPEG-TS need not stamp every picture, and the next may depend on it."""
    stamp = None
    for packet in packets:
        if not packet.size:
            continue
        if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
            stamp = ticks * float(packet.time_base or 0)
        elif stamp is not None:
            stamp += packet_seconds(packet) or 0.001
        if stamp is not None:
            yield stamp, packet


def packet_seconds(packet: Packet) -> float:
    if packet.duration and packet.time_base:
        return packet.duration * float(packet.time_base)
    rate = packet.stream.type == "video" and packet.stream.average_rate
    return 1 / float(rate) if rate else 0


def codec_of(stream: av.VideoStream) -> Codec:
    if not (context := stream.codec_context):
        raise SfotError(ErrorKind.DECODE, "the video's codec is not supported")
    if context.width * context.height > MAX_PIXELS:
        problem = f"the picture is {context.width}x{context.height}, over the limit of {MAX_WIDTH}x{MAX_HEIGHT}"
        raise SfotError(ErrorKind.DECODE, f"{problem}: scale it down (ffmpeg -i FILE -vf scale=-2:1080 small.mp4)")
    return Codec(context.name, context.extradata, stated={name: getattr(context, name) for name in _STATED})
