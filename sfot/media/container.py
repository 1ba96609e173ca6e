"""Video in one seekable container, such as MP4 or Matroska: a local file, or a remote one read by byte range."""

import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise

import av
from av.container import InputContainer

from sfot.errors import ErrorKind, SfotError
from sfot.media import mp4
from sfot.media.continuity import JOINABLE_FORMATS, ClockRestartError, allowed_step, clock_restarts, is_reordered
from sfot.media.demuxing import Packet, codec_of, packet_seconds, packets_of, stamped
from sfot.media.display import Display
from sfot.media.groups import LONGEST_HOLD_SECONDS, Codec, Group, Pause
from sfot.media.http import gap_from
from sfot.media.length import MISSING_SECONDS, end_of_video, stated_ends
from sfot.media.ranged import RemoteReader
from sfot.records import Gap

MAX_FAILURES = 4  # in a row; then the chunk fails
# Only formats that hold their video themselves: playlists and `concat` scripts would open other files.
_FORMATS = "mov,matroska,mpegts,flv,avi,mpeg,ogg,asf,nut,ivf,mxf"
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none", "flv_full_metadata": "1"}
_SPAN_SECONDS = 10
_FREQUENT_KEYFRAMES = 4  # in a span; then any time is near one
_LONGEST_GROUP_SECONDS = 10
_SEEK_MARGINS = (0, 3, 15, 60, math.inf)  # MPEG-TS has no index, so a seek may land after the keyframe that is needed
_MOST_REORDERED = 16  # packets
_PACKETS_TO_A_PICTURE = 1000
_FLV_HEADER = re.compile(rb"FLV\x01.\0\0\0\x09", re.DOTALL)
_HOLE = "the file has no pictures here"

TimedPacket = tuple[float, Packet]


@dataclass(frozen=True)
class _Outline:
    first_picture: float
    duration: float
    display: Display
    codecs: list[tuple[float, Codec]]  # from when each holds, in a format that does not tell after a seek


class ContainerSource:
    """A `GroupSource`. Each running iterator has a demuxer of its own, which a later one takes over."""

    def __init__(self, open_stream: Callable[[], io.RawIOBase], label: str) -> None:
        self.last_error: SfotError | None = None
        self._open_stream = open_stream
        self._label = label
        first = _Demuxer(open_stream(), label)
        self._outline = first.survey()
        self._demuxers = [first]
        # Matroska's index is loaded by a seek, and lost when reading from the start opens it anew. So this one rests.
        self._idle = [] if "matroska" in first.container.format.name else [first]
        self._cuts: dict[int, list[float]] = {}
        self.height = first.stream.height
        self.fps = float(first.stream.average_rate or 0)
        self.title = first.container.metadata.get("title")
        self.duration = self._outline.duration
        self.first_picture = self._outline.first_picture

    def close(self) -> None:
        for demuxer in self._demuxers:
            demuxer.close()

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]:
        tens = range(int(start) // _SPAN_SECONDS * _SPAN_SECONDS, math.ceil(end), _SPAN_SECONDS)
        cuts = (cut for each in tens for cut in self._cuts_from(each) if start < cut < end - 1e-6)
        return list(pairwise([start, *cuts, end]))

    def _cuts_from(self, time: int) -> list[float]:
        """Sparse keyframes are the cuts, since a picture between two costs all those before it."""
        if time not in self._cuts:
            keyframes = self._demuxers[0].listed_keyframes(time, time + _SPAN_SECONDS) if self._demuxers else []
            self._cuts[time] = keyframes if 0 < len(keyframes) < _FREQUENT_KEYFRAMES else [time]
        return self._cuts[time]

    def groups(self, start: float, end: float, *, ahead: bool = False, ordinary: bool = False) -> Iterator[Group | Gap]:
        """After a failure, skip a little and go on from the next keyframe."""
        reached, resume = max(start, self.first_picture), start
        failures, error = 0, None
        while resume < end:
            try:
                for item in self._read(resume, end):
                    if error and (isinstance(item, Gap) or item.start < reached or not item.opens_on_key):
                        continue
                    if error:
                        yield gap_from(error, reached, item.start)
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
        if not error and reached < min(end, self.duration - MISSING_SECONDS):
            error = self.last_error = SfotError(ErrorKind.DECODE, "the file is cut short")
        if error:
            yield gap_from(error, reached, end)

    def _read(self, start: float, end: float) -> Iterator[Group | Gap]:
        if not self._idle:
            self._demuxers.append(_Demuxer(self._open_stream(), self._label))
            self._idle.append(self._demuxers[-1])
        demuxer = self._idle.pop()
        try:
            yield from demuxer.groups(start, end, self._outline)
        except SfotError:
            self._demuxers.remove(demuxer)
            demuxer.close()
            raise
        finally:
            if demuxer in self._demuxers:
                self._idle.append(demuxer)


class _Demuxer:
    def __init__(self, file: io.RawIOBase, label: str) -> None:
        self._file = file
        self._label = label
        self._is_open_ended = not isinstance(file, RemoteReader) and mp4.is_open_ended(file)
        self.container = self._open()
        cover = av.stream.Disposition.attached_pic
        videos = [stream for stream in self.container.streams.video if not stream.disposition & cover]
        videos.sort(key=lambda stream: stream is not self.container.streams.best("video"))  # a player's choice first
        if not videos or not videos[0].time_base:
            raise SfotError(ErrorKind.DECODE, f"{label} holds no video")
        self.stream = videos[0]
        self._codec = codec_of(self.stream)
        self._format = self.container.format.name
        self._tick = float(videos[0].time_base)
        self._origin = (self.container.start_time or 0) / av.time_base  # players count from the first of any stream
        self._first_picture = max(0, (self.stream.start_time or 0) * self._tick - self._origin)

    def close(self) -> None:
        self.container.close()
        self._file.close()

    def survey(self) -> _Outline:
        display, first = Display(), None
        with suppress(av.FFmpegError):
            packets = self._packets()
            if first := next(packets, None):
                opening = (packet for _, packet in islice(chain([first], packets), _PACKETS_TO_A_PICTURE))
                display = Display.of(self.stream, opening)
        codecs: list[tuple[float, Codec]] = []
        stated = stated_ends(self.container, self.stream)
        if isinstance(self._file, RemoteReader) and stated:  # its end would cost a download, and YouTube's are whole
            end = stated[-1]
        else:
            if self._format in JOINABLE_FORMATS and clock_restarts(self.container, self.stream):
                raise ClockRestartError(self._label, self._format)
            end = self._measured_end(codecs)
        if not first or end <= self._origin:
            raise SfotError(ErrorKind.DECODE, f"{self._label} holds no moving picture")
        return _Outline(max(0, first[0]), end - self._origin, display, codecs)

    def listed_keyframes(self, start: float, end: float) -> list[float]:
        """By the file's index. An MP4's gives when they are decoded, which is a little before they are shown."""
        if "mp4" not in self._format and "matroska" not in self._format:
            return []
        entries, times = self.stream.index_entries, []
        ticks = math.ceil((end + self._origin) / self._tick)
        while (place := entries.search_timestamp(ticks - 1)) >= 0:
            ticks = entries[place].timestamp
            if (time := round(ticks * self._tick - self._origin, 6)) < start:
                break
            times.append(time)
        return times[::-1]

    def _measured_end(self, codecs: list[tuple[float, Codec]]) -> float:
        """Read the file's last seconds; or all of an FLV, noting its `codecs`, since a seek would read it too."""
        guess = (self.container.duration or 0) / av.time_base
        for margin in (math.inf,) if self._format == "flv" else _SEEK_MARGINS[1:]:
            self._seek(guess - margin)
            last_picture = last_packet = -math.inf
            position = 0
            with suppress(av.FFmpegError):
                for time, packet in stamped(packets_of(self.container)):
                    position = max(position, packet.pos or 0)
                    if packet.is_discard:
                        continue
                    if packet.stream is self.stream:
                        self._check_order(last_picture, time, packet)
                        last_picture = max(last_picture, time + packet_seconds(packet))
                        if self._format == "flv" and (self._note_codec(packet) or not codecs):
                            codecs.append((time - self._origin, self._codec))
                    last_packet = max(last_packet, last_picture, time + packet_seconds(packet))
            self._check()
            if last_picture > -math.inf:
                break
        if self._format in JOINABLE_FORMATS and last_packet < self._origin + guess - LONGEST_HOLD_SECONDS:
            raise ClockRestartError(self._label, self._format)  # FFmpeg saw a later stamp than the last one
        if self._format == "flv":  # FFmpeg may stop at a second header, and say nothing
            self._file.seek(position)
            if _FLV_HEADER.search(self._file.read(1 << 20) or b""):
                raise ClockRestartError(self._label, self._format)
        if self._is_open_ended:
            return last_picture
        return end_of_video(self.container, self.stream, last_picture, last_packet)

    def groups(self, start: float, end: float, outline: _Outline) -> Iterator[Group | Gap]:
        def group(until: float) -> Group:
            held = packets
            return Group(codec, held[0].is_keyframe, times, until, lambda index: bytes(held[index]))

        times: list[float] = []
        packets: list[Packet] = []
        latest: TimedPacket | None = None
        is_damaged, after_end = False, 0
        try:
            for time, packet in self._packets_from_keyframe(start):
                if (
                    latest
                    and abs(time - latest[0]) > LONGEST_HOLD_SECONDS
                    and (hole := self._hole(latest, time, packet))
                ):
                    yield from (group(hole.end), hole)
                    times, packets = [], []
                if not latest or time > latest[0]:
                    latest = time, packet
                # Pictures before `end` may follow later ones, for reordering: by seconds, where they are few.
                after_end = after_end + 1 if time >= end else 0
                past_end = time >= end + 1 and after_end > _MOST_REORDERED
                if packets and (packet.is_keyframe or past_end or time - times[0] > _LONGEST_GROUP_SECONDS):
                    if time > start or not packet.is_keyframe:
                        yield group(time)
                    times, packets = [], []
                if past_end or (packet.is_keyframe and time >= end):
                    return
                if not packets:
                    codec = next((each for since, each in reversed(outline.codecs) if since <= time), self._codec)
                    codec = replace(codec, display=outline.display)
                times.append(time)
                packets.append(packet)
        except av.FFmpegError:
            self._check()
            is_damaged = True
        if packets:
            yield group(max(times) + max((packets[-1].duration or 0) * self._tick, 0.001))
        if is_damaged:
            raise SfotError(ErrorKind.DECODE, "the file is damaged")

    def _hole(self, latest: TimedPacket, time: float, packet: Packet) -> Gap | None:
        """What is missing between the latest picture so far and this one."""
        self._check_order(latest[0], time, packet)  # a join may fall between the places that `survey` looked at
        shown_until = latest[0] + max(packet_seconds(latest[1]), 0.001)
        is_hole = time - shown_until > allowed_step(packet)
        return Pause(start=shown_until, end=time, reason=_HOLE) if is_hole else None

    def _check_order(self, latest: float, time: float, packet: Packet) -> None:
        # In MP4, `mp4.parts` has cut the file where its clock restarts, and an edit list may step back.
        # A B-frame from before a pause is stored after it, so with those only a keyframe tells.
        may_step_back = "mp4" in self._format or is_reordered(packet)
        if latest - time > allowed_step(packet) and not may_step_back:
            raise ClockRestartError(self._label, self._format)

    def _note_codec(self, packet: Packet) -> bool:
        """MP4 and FLV tell of a new picture size beside a packet."""
        if changed := packet.has_sidedata("new_extradata"):
            self._codec = replace(self._codec, extradata=bytes(packet.get_sidedata("new_extradata")))
        return changed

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
        self._codec = codec_of(self.stream)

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
        for stamp, packet in stamped(packets_of(self.container, self.stream)):
            self._check()
            self._note_codec(packet)
            yield round(stamp - self._origin, 6), packet
        self._check()

    def _check(self) -> None:
        if isinstance(self._file, RemoteReader):
            self._file.check()
