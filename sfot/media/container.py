"""Video in one seekable container, such as MP4 or Matroska: a local file, or a remote one read by byte range."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeAlias

import av
from av.container import InputContainer

from sfot.errors import ErrorKind, SfotError
from sfot.media.continuity import (
    JOINABLE_FORMATS,
    LONGEST_HOLD_SECONDS,
    ClockRestartError,
    allowed_step,
    clock_restarts,
    picture_seconds,
)
from sfot.media.demuxing import codec_of
from sfot.media.groups import Group
from sfot.media.http import gap_reason
from sfot.media.ranged import RemoteReader
from sfot.records import Gap

MAX_FAILURES = 4  # in a row; then the chunk fails
# Only formats that hold their video themselves: playlists and `concat` scripts would open other files.
_OPTIONS = {"format_whitelist": "mov,matroska,mpegts,flv,avi,mpeg,ogg,asf", "protocol_whitelist": "none"}
_SPAN_SECONDS = 10
_LONGEST_GROUP_SECONDS = 10
_SEEK_MARGINS = (0, 3, 15, 60, math.inf)  # MPEG-TS has no index, so a seek may land after the keyframe that is needed
_MISSING_SECONDS = 2.0
_HOLE = "the file has no pictures here"

Packet: TypeAlias = "av.Packet[av.VideoStream]"
TimedPacket = tuple[float, Packet]


class ContainerSource:
    """A `GroupSource`. Each running iterator has a demuxer of its own, which a later one takes over."""

    def __init__(self, open_stream: Callable[[], io.IOBase], label: str) -> None:
        self.last_error: SfotError | None = None
        self._open_stream = open_stream
        self._label = label
        first = _Demuxer(open_stream(), label)
        self._demuxers = [first]
        self._idle = [first]
        self.height = first.stream.height
        self.fps = float(first.stream.average_rate or 0)
        self.title = first.container.metadata.get("title")
        self.duration = first.measure()

    def close(self) -> None:
        for demuxer in self._demuxers:
            demuxer.close()

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]:
        cuts = range((int(start) // _SPAN_SECONDS + 1) * _SPAN_SECONDS, int(end - 1e-6) + 1, _SPAN_SECONDS)
        return list(zip([start, *cuts], [*cuts, end], strict=True))

    def groups(self, start: float, end: float, *, ahead: bool) -> Iterator[Group | Gap]:
        """After a failure, skip a little and go on from the next keyframe."""
        reached = resume = start
        failures, error = 0, None
        while resume < end:
            try:
                for item in self._read(resume, end):
                    if error and (isinstance(item, Gap) or item.start < reached or not item.opens_on_key):
                        continue
                    if error:
                        yield Gap(start=reached, end=item.start, reason=gap_reason(error))
                    if isinstance(item, Gap):
                        self.last_error = SfotError(ErrorKind.DECODE, item.reason)
                    failures, error, reached = 0, None, max(reached, item.end)
                    yield item
                break
            except ClockRestartError:
                raise
            except SfotError as failure:
                failures, error = failures + 1, failure
                self.last_error = failure
                if failure.kind is ErrorKind.UNAVAILABLE or (failure.transient and failures >= MAX_FAILURES):
                    raise
                resume = max(reached, resume) + _SPAN_SECONDS
        if not error and reached < min(end, self.duration - _MISSING_SECONDS):
            error = self.last_error = SfotError(ErrorKind.DECODE, "the file is cut short")
        if error:
            yield Gap(start=reached, end=end, reason=gap_reason(error))

    def _read(self, start: float, end: float) -> Iterator[Group | Gap]:
        if not self._idle:
            self._demuxers.append(_Demuxer(self._open_stream(), self._label))
            self._idle.append(self._demuxers[-1])
        demuxer = self._idle.pop()
        try:
            yield from demuxer.groups(start, end)
        except SfotError:
            self._demuxers.remove(demuxer)
            demuxer.close()
            raise
        finally:
            if demuxer in self._demuxers:
                self._idle.append(demuxer)


class _Demuxer:
    def __init__(self, file: io.IOBase, label: str) -> None:
        self._file = file
        self._label = label
        self.container = self._open()
        cover = av.stream.Disposition.attached_pic
        videos = [stream for stream in self.container.streams.video if not stream.disposition & cover]
        if not videos or not videos[0].time_base:
            raise SfotError(ErrorKind.DECODE, f"{label} holds no video")
        self.stream = videos[0]
        self._codec = codec_of(self.stream)
        self._joinable = self.container.format.name in JOINABLE_FORMATS
        self._tick = float(videos[0].time_base)
        self._origin = (self.container.start_time or 0) / av.time_base  # players count from the first of any stream
        self._first_picture = max(0, (self.stream.start_time or 0) * self._tick - self._origin)

    def close(self) -> None:
        self.container.close()
        self._file.close()

    def measure(self) -> float:
        if self._joinable:
            if clock_restarts(self.container, self.stream):
                raise ClockRestartError(self._label)
            self._seek(0)
        if self.stream.duration:
            duration = self._first_picture + self.stream.duration * self._tick
        elif self.container.duration:
            duration = self.container.duration / av.time_base
        else:  # a recording that was never closed states no length
            duration = 0
            with suppress(av.FFmpegError):
                for time, packet in self._packets():
                    duration = max(duration, time + (packet.duration or 0) * self._tick)
        if duration <= 0:
            raise SfotError(ErrorKind.DECODE, f"{self._label} holds no moving picture")
        return duration

    def groups(self, start: float, end: float) -> Iterator[Group | Gap]:
        times: list[float] = []
        packets: list[Packet] = []
        latest: TimedPacket | None = None
        try:
            for time, packet in self._packets_from_keyframe(start):
                if (
                    latest
                    and abs(time - latest[0]) > LONGEST_HOLD_SECONDS
                    and (hole := self._hole(latest, time, packet))
                ):
                    yield from (self._group(times, packets, hole.start), hole)
                    times, packets = [], []
                if not latest or time > latest[0]:
                    latest = time, packet
                past_end = time >= end + 1  # pictures before `end` may follow later ones, for reordering
                if packets and (packet.is_keyframe or past_end or time - times[0] > _LONGEST_GROUP_SECONDS):
                    if time > start or not packet.is_keyframe:
                        yield self._group(times, packets, time)
                    times, packets = [], []
                if past_end or (packet.is_keyframe and time >= end):
                    return
                times.append(time)
                packets.append(packet)
        except av.FFmpegError:
            self._check()
            raise SfotError(ErrorKind.DECODE, "the file is damaged") from None
        if packets:
            yield self._group(times, packets, max(times) + max((packets[-1].duration or 0) * self._tick, 0.001))

    def _hole(self, latest: TimedPacket, time: float, packet: Packet) -> Gap | None:
        """What is missing between the latest picture so far and this one."""
        if self._joinable and latest[0] - time > allowed_step(packet):
            raise ClockRestartError(self._label)  # it fell between the places that `measure` looked at
        shown_until = latest[0] + max(picture_seconds(latest[1]), 0.001)
        return Gap(start=shown_until, end=time, reason=_HOLE) if time - shown_until > allowed_step(packet) else None

    def _group(self, times: list[float], packets: list[Packet], end: float) -> Group:
        return Group(self._codec, packets[0].is_keyframe, times, end, lambda index: bytes(packets[index]))

    def _packets_from_keyframe(self, start: float) -> Iterator[TimedPacket]:
        for margin in _SEEK_MARGINS:
            target = start - margin
            self._seek(target)
            packets = self._packets()
            found = next(((time, packet) for time, packet in packets if packet.is_keyframe or time > start), None)
            if found and (found[0] <= start + 1e-3 or target <= self._first_picture):
                yield found
                yield from packets
                return

    def _seek(self, target: float) -> None:
        if target > self._first_picture:
            with suppress(av.FFmpegError):
                self.container.seek(round((target + self._origin) / self._tick), stream=self.stream)
                return
        # In a format without an index, the one sure way to the first picture is to open it anew.
        index, container = self.stream.index, self._open()
        self.container.close()
        self.container = container
        self.stream = next(stream for stream in container.streams.video if stream.index == index)

    def _open(self) -> InputContainer:
        self._file.seek(0)
        try:
            container = av.open(self._file, "r", container_options=_OPTIONS, metadata_errors="replace")
        except (av.FFmpegError, OSError):
            self._check()
            raise SfotError(ErrorKind.DECODE, f"{self._label} is not a video, or is damaged") from None
        self._check()
        return container

    def _packets(self) -> Iterator[TimedPacket]:
        for packet in self.container.demux(self.stream):
            self._check()
            stamp = packet.dts if packet.pts is None else packet.pts
            if packet.size and stamp is not None:
                yield round(stamp * self._tick - self._origin, 6), packet
        self._check()

    def _check(self) -> None:
        if isinstance(self._file, RemoteReader):
            self._file.check()
