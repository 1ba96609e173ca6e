"""How long a file's video is. What a file states may count from zero or from its first stamp, or be the audio's."""

from contextlib import suppress

import av
from av.container import InputContainer

from sfot.media.continuity import JOINABLE_FORMATS
from sfot.times import parse_time

MISSING_SECONDS = 2.0  # more than this off a file's end is a gap
_UNCOUNTED_FRAMES = (0, 2**30)  # what an AVI's header says until its writer comes back to it


def stated_ends(container: InputContainer, stream: av.VideoStream) -> list[float]:
    """Each way to read what the file says of its end, on its own clock and in rising order."""
    tick = float(stream.time_base or 0)
    if stream.duration:
        length, first = stream.duration * tick, (stream.start_time or 0) * tick
    else:
        length, first = (container.duration or 0) / av.time_base, (container.start_time or 0) / av.time_base
    if length <= 0:
        return []
    size = container.metadata.get("filesize", "")
    if container.format.name == "flv" and size.isdecimal() and int(size) >= (container.size or 0):
        return [] if int(size) == container.size else [first + length]  # whole, or cut short for certain
    return [] if _length_is_guessed(container, stream) else sorted({length, first + length})


def _length_is_guessed(container: InputContainer, stream: av.VideoStream) -> bool:
    """Where a file states none, FFmpeg makes one up from its last stamp, its size or its bit rates."""
    name = container.format.name
    if name == "avi":
        return stream.frames in _UNCOUNTED_FRAMES
    if name in {"flv", "matroska,webm"}:  # these state only the whole file's length
        has_bit_rate = any(each.codec_context and each.codec_context.bit_rate for each in container.streams)
        return bool(stream.duration) and has_bit_rate and "DURATION" not in stream.metadata
    return name in JOINABLE_FORMATS


def end_of_video(container: InputContainer, stream: av.VideoStream, last_picture: float, last_packet: float) -> float:
    """Where the pictures end, or where they should if the file is cut short. `last_packet` is of any stream."""
    if "mp4" in container.format.name:  # it states each stream's own length
        last_packet = last_picture
    listed = stream.index_entries[-1].timestamp * float(stream.time_base or 0) if len(stream.index_entries) else 0
    ends = [end for end in stated_ends(container, stream) if end > max(listed, last_packet) - MISSING_SECONDS]
    with suppress(KeyError, ValueError):  # Matroska may state the video's own end
        if abs(parse_time(stream.metadata["DURATION"]) - last_picture) <= MISSING_SECONDS:
            return last_picture
    return ends[0] if ends and ends[0] > last_packet + MISSING_SECONDS else last_picture
