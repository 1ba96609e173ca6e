"""Decode chosen pictures and as little else as possible."""

from collections import deque
from collections.abc import Collection, Iterator
from typing import Any, cast

import av

from sfot.media.groups import Codec, Group
from sfot.video import Frame

MAX_PIXELS = 4096 * 2304
_TICKS = 1_000_000
_LONGEST_BACKLOG = 6  # groups; past that, decoding them is better than keeping them


class Decoder:
    """Takes every group in order, and decodes each only as far as the last picture wanted from it."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._open: tuple[Codec, av.VideoCodecContext] | None = None
        self._backlog: deque[tuple[Group, int]] = deque()  # each with its first packet not yet decoded
        self._wanted: set[int] = set()
        self._holds_pictures = False

    def decode(self, group: Group, wanted: Collection[int]) -> Iterator[Frame]:
        """`wanted` are positions in the group. A picture held back for reordering comes with a later call."""
        self._backlog.append((group, 0))
        if not wanted and len(self._backlog) <= _LONGEST_BACKLOG:
            return
        self._wanted.update(round(group.times[index] * _TICKS) for index in wanted)
        while self._backlog:
            earlier, first = self._backlog.popleft()
            stop = max(wanted, default=-1) + 1 if earlier is group else len(earlier.times)
            for index in range(first, stop):
                yield from self._send(earlier, index)
        self._backlog.append((group, stop))

    def drain(self) -> Iterator[Frame]:
        """Give the pictures held back, and get ready for a keyframe."""
        self._backlog.clear()
        if self._open and self._holds_pictures:
            context = self._open[1]
            frames = self._frames(context, None) if self._wanted else []
            context.flush_buffers()
            self._holds_pictures = False
            yield from frames

    def take_lost(self) -> list[float]:
        """After `drain`, the times of wanted pictures that never came, or came damaged."""
        lost, self._wanted = sorted(ticks / _TICKS for ticks in self._wanted), set()
        return lost

    def _send(self, group: Group, index: int) -> list[Frame]:
        payload = group.payload(index)
        if not payload:  # it would mean "end of stream"
            return []
        packet = av.Packet(len(payload))  # allocated by FFmpeg, which needs padding after the data
        packet.update(payload)
        packet.pts = round(group.times[index] * _TICKS)
        self._holds_pictures = True
        return self._frames(self._context(group), packet)

    def _frames(self, context: av.VideoCodecContext, packet: "av.Packet[Any] | None") -> list[Frame]:
        try:
            pictures = context.decode(packet)
        except av.FFmpegError:
            return []
        frames = []
        for picture in pictures:
            if picture.pts is not None and picture.pts in self._wanted and not picture.is_corrupt:
                self._wanted.remove(picture.pts)
                frames.append(Frame(picture.pts / _TICKS, picture))
        return frames

    def _context(self, group: Group) -> av.VideoCodecContext:
        codec = group.codec
        if not self._open or (group.opens_on_key and self._open[0] != codec):
            context = cast(av.VideoCodecContext, av.CodecContext.create(codec.name, "r"))
            context.extradata = codec.extradata
            context.thread_count = self._threads
            context.options = {"max_pixels": str(MAX_PIXELS)}
            self._open = codec, context
        return self._open[1]
