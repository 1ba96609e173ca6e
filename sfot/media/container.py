"""Video in one seekable container, such as MP4 or Matroska: a local file, or a remote one read by byte range."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

from sfot.errors import ErrorKind, SfotError
from sfot.media.demuxing import codec_of
from sfot.media.groups import Codec, Group
from sfot.records import Gap

# Only formats that hold their video themselves: playlists and `concat` scripts would open other files.
_OPTIONS = {"format_whitelist": "mov,matroska,mpegts,flv,avi,mpeg,ogg,asf", "protocol_whitelist": "none"}
_SPAN_SECONDS = 10
_LONGEST_GROUP_SECONDS = 10
_SEEK_MARGINS = (0, 3, 15, 60)  # MPEG-TS has no index, so a seek may land after the keyframe that is needed
_MISSING_SECONDS = 2.0

Opener = Callable[[], AbstractContextManager[InputContainer]]


@contextmanager
def open_container(stream: BinaryIO, label: str) -> Iterator[InputContainer]:
    try:
        container = av.open(stream, "r", container_options=_OPTIONS, metadata_errors="replace")
    except (av.FFmpegError, OSError):
        raise SfotError(ErrorKind.DECODE, f"{label} is not a video, or is damaged") from None
    with container:
        yield container


@contextmanager
def open_file(path: Path) -> Iterator[InputContainer]:
    try:
        stream = path.open("rb")
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"cannot read {path}: {error.strerror}") from None
    with stream, open_container(stream, str(path)) as container:
        yield container


class ContainerSource:
    """A `GroupSource`. Each running iterator has a container of its own, which the next one takes over."""

    def __init__(self, open_next: Callable[[], InputContainer], label: str) -> None:
        self.last_error: SfotError | None = None
        self._open_next = open_next
        container = open_next()
        stream = _video_stream(container, label)
        self._idle = [container]
        self._index = stream.index
        self._codec = codec_of(stream)
        self._tick = float(stream.time_base or 0)
        first = container.start_time / av.time_base if container.start_time is not None else 0
        self._origin = first  # players count from the first of any stream
        self._first_picture = (stream.start_time or 0) * self._tick - first
        self.height = stream.height
        self.fps = float(stream.average_rate or 0)
        self.metadata = dict(container.metadata)
        self.duration = self._measure(container, stream)
        if self.duration <= 0:
            raise SfotError(ErrorKind.DECODE, f"{label} holds no moving picture")

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]:
        cuts = range((int(start) // _SPAN_SECONDS + 1) * _SPAN_SECONDS, int(end - 1e-6) + 1, _SPAN_SECONDS)
        return list(zip([start, *cuts], [*cuts, end], strict=True))

    def groups(self, start: float, end: float, *, ahead: bool) -> Iterator[Group | Gap]:
        container = self._idle.pop() if self._idle else self._open_next()
        reached = start
        try:
            for group in self._groups(container, start, end):
                reached = max(reached, group.end)
                yield group
        except av.FFmpegError:
            pass
        finally:
            self._idle.append(container)
        if reached < end - _MISSING_SECONDS or (reached == start and end < self.duration - _MISSING_SECONDS):
            self.last_error = SfotError(ErrorKind.DECODE, "the file is damaged or cut short")
            yield Gap(start=reached, end=end, reason=str(self.last_error))

    def _groups(self, container: InputContainer, start: float, end: float) -> Iterator[Group]:
        times: list[float] = []
        packets: list[av.Packet] = []
        for time, packet in self._packets_from_keyframe(container, start):
            past_end = time >= end + 1  # pictures before `end` may follow later ones, for reordering
            if packets and (packet.is_keyframe or past_end or time - times[0] > _LONGEST_GROUP_SECONDS):
                if time > start or not packet.is_keyframe:
                    yield _group(self._codec, times, packets, time)
                times, packets = [], []
            if past_end or (packet.is_keyframe and time >= end):
                return
            times.append(time)
            packets.append(packet)
        if packets:
            yield _group(self._codec, times, packets, max(times) + max((packets[-1].duration or 0) * self._tick, 0.001))

    def _packets_from_keyframe(self, container: InputContainer, start: float) -> Iterator[tuple[float, av.Packet]]:
        for margin in _SEEK_MARGINS:
            target = start - margin
            packets = self._packets(container, target)
            found = next(((time, packet) for time, packet in packets if packet.is_keyframe or time > start), None)
            from_beginning = target < self._first_picture
            if found and (found[0] <= start + 1e-3 or from_beginning or margin == _SEEK_MARGINS[-1]):
                yield found
                yield from packets
                return

    def _packets(self, container: InputContainer, target: float) -> Iterator[tuple[float, av.Packet]]:
        stream = container.streams[self._index]
        container.seek(round((max(target, self._first_picture - 1) + self._origin) / self._tick), stream=stream)
        for packet in container.demux(stream):
            stamp = packet.dts if packet.pts is None else packet.pts
            if packet.size and stamp is not None:
                yield round(stamp * self._tick - self._origin, 6), packet

    def _measure(self, container: InputContainer, stream: av.VideoStream) -> float:
        if stream.duration:
            return self._first_picture + stream.duration * self._tick
        if container.duration:
            return container.duration / av.time_base
        # A recording that was never closed states no length.
        try:
            return max(((packet.pts or 0) * self._tick - self._origin for packet in container.demux(stream)), default=0)
        except av.FFmpegError:
            return 0


def _video_stream(container: InputContainer, label: str) -> av.VideoStream:
    for stream in container.streams.video:
        if stream.time_base and not stream.disposition & av.stream.Disposition.attached_pic:
            return stream
    raise SfotError(ErrorKind.DECODE, f"{label} holds no video")


def _group(codec: Codec, times: list[float], packets: list[av.Packet], end: float) -> Group:
    return Group(codec, packets[0].is_keyframe, times, end, lambda index: bytes(packets[index]))
