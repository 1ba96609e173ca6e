"""Tell from a file's time stamps where video is missing, and whether its clock starts again."""

from collections.abc import Iterator
from itertools import pairwise

import av
from av.container import InputContainer

from sfot.errors import ErrorKind, SfotError
from sfot.media.demuxing import CLOCK_PERIOD, Packet, packet_seconds, packets_of
from sfot.media.groups import LONGEST_HOLD_SECONDS, REORDER_SECONDS

JOINABLE_FORMATS = {"mpegts", "mpeg"}  # two such files end to end are still one, with two clocks
_MOST_B_FRAMES = 16
_CLOCK_SAMPLES = 64


class ClockRestartError(SfotError):
    def __init__(self, label: str, format_name: str) -> None:
        joinable = format_name in JOINABLE_FORMATS
        advice = "remux it first (ffmpeg -i FILE -c copy whole.mkv)" if joinable else "scan its parts one by one"
        super().__init__(ErrorKind.DECODE, f"the clock of {label} starts again, as in joined recordings: {advice}")


def is_reordered(packet: Packet) -> bool:
    return bool(packet.stream.codec_context.has_b_frames) and not packet.is_keyframe


def allowed_step(packet: Packet) -> float:
    """How far a picture may be from those before it. One that B-frames refer to is stored ahead of its time."""
    return LONGEST_HOLD_SECONDS + (_MOST_B_FRAMES * packet_seconds(packet) if is_reordered(packet) else 0)


def clock_restarts(container: InputContainer, stream: av.VideoStream) -> bool:
    """Judged at evenly spaced places, so the cost does not grow with the file. This moves the reading position."""
    times = list(_sampled_times(container, stream))
    length = (stream.duration or 0) * float(stream.time_base or 0)
    # FFmpeg takes the length from the last stamp in the file, and a long step back for a wrap of the clock.
    runs_past_the_end = bool(length and times) and max(times) - times[0] > length + LONGEST_HOLD_SECONDS
    steps = (later - earlier for earlier, later in pairwise(times))
    return (
        runs_past_the_end
        or (len(times) > 1 and length - (times[-1] - times[0]) > CLOCK_PERIOD / 2)
        or any(not -REORDER_SECONDS <= step < CLOCK_PERIOD / 2 for step in steps)
    )


def _sampled_times(container: InputContainer, stream: av.VideoStream) -> Iterator[float]:
    for sample in range(_CLOCK_SAMPLES):
        try:
            container.seek((container.size or 0) * sample // _CLOCK_SAMPLES, unsupported_byte_offset=True)
            stamp = next((packet.dts for packet in packets_of(container, stream) if packet.dts is not None), None)
        except av.FFmpegError:
            continue  # damage becomes a gap when it is read
        if stamp is not None:
            yield stamp * float(stream.time_base or 0)
