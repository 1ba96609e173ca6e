"""Decode chosen pictures and as little else as possible."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, cast

import av

from sfot.media.display import MAX_PIXELS, Display
from sfot.media.groups import Codec, Group
from sfot.video import Frame

_TICKS = 1_000_000
_LONGEST_BACKLOG = 6  # groups; past that, decoding them is better than keeping them
_STAND_IN_SECONDS = 0.25  # a picture this soon after one that never came will do instead


@dataclass(frozen=True)
class Lost:
    """A wanted picture that never came, or came damaged."""

    time: float
    group_end: float


class Decoder:
    """Takes every group in order, and decodes each only as far as the last picture wanted from it.

    `deblocks=False` is for keyframes alone: the pictures that build on one would drift.
    """

    def __init__(self, threads: int, *, deblocks: bool = True) -> None:
        self.deblocks = deblocks
        self.gave_pictures = False  # any at all, wanted or not
        self.met_damage = False
        self._threads = threads
        self._open: tuple[Codec, av.VideoCodecContext] | None = None
        self._display = Display()
        self._backlog: deque[tuple[Group, int]] = deque()  # each with its first packet not yet decoded
        self._wanted: dict[int, float] = {}  # from ticks to the end of the picture's group
        self._holds_pictures = False

    def decode(self, group: Group, wanted: Collection[int]) -> Iterator[Frame | Lost]:
        """`wanted` are positions in the group. A picture held back for reordering comes with a later call."""
        self._backlog.append((group, 0))
        if not wanted and len(self._backlog) <= _LONGEST_BACKLOG:
            return
        self._wanted |= {round(group.times[index] * _TICKS): group.end for index in wanted}
        while self._backlog:
            earlier, first = self._backlog.popleft()
            stop = max(wanted, default=-1) + 1 if earlier is group else len(earlier.times)
            for index in range(first, stop):
                yield from self._send(earlier, index)
        self._backlog.append((group, stop))

    def drain(self) -> Iterator[Frame | Lost]:
        """Give the pictures held back, and get ready for a keyframe."""
        self._backlog.clear()
        if self._open and self._holds_pictures:
            context = self._open[1]
            items = self._receive(context, None) if self._wanted else []
            context.flush_buffers()
            self._holds_pictures = False
            yield from items
        yield from [self._lose(ticks) for ticks in sorted(self._wanted)]

    def finish(self) -> Iterator[Frame | Lost]:
        """As `drain`, but a picture still owed first gets the packets after it, as a field needs its twin."""
        for group, first in self._backlog:
            for index in range(first, len(group.times)):
                yield from self._send(group, index) if self._wanted else []
        yield from self.drain()

    def _send(self, group: Group, index: int) -> Iterator[Frame | Lost]:
        if self._open and group.opens_on_key and not index and not self._goes_on_with(self._open[0], group.codec):
            yield from self._receive(self._open[1], None) if self._wanted else []
            self._open = None
        if payload := group.payload(index):  # an empty one would mean "end of stream"
            packet = av.Packet(len(payload))  # allocated by FFmpeg, which needs padding after the data
            packet.update(payload)
            packet.pts = round(group.times[index] * _TICKS)
            packet.is_keyframe = group.opens_on_key and not index
            self._holds_pictures = True
            context = self._context(group.codec)
            # In H.264 nothing depends on most B-frames. One just after a wanted picture may have to stand in for it.
            is_near = any(0 <= packet.pts - ticks <= _STAND_IN_SECONDS * _TICKS for ticks in self._wanted)
            context.skip_frame = "DEFAULT" if is_near or group.codec.name != "h264" else "NONREF"
            yield from self._receive(context, packet)

    def _goes_on_with(self, old: Codec, new: Codec) -> bool:
        """A new decoder would lose the pictures that intra refresh builds on."""
        return old == new or (self._holds_pictures and old.name == new.name and old.is_annex_b and new.is_annex_b)

    def _receive(self, context: av.VideoCodecContext, packet: "av.Packet[Any] | None") -> list[Frame | Lost]:
        try:
            pictures = context.decode(packet)
        except av.FFmpegError:
            self.met_damage |= packet is not None and packet.is_keyframe
            return []
        items: list[Frame | Lost] = []
        for picture in pictures:
            self.gave_pictures = True
            self.met_damage |= picture.is_corrupt
            self._display = self._display.turned_as(picture)
            if picture.pts is None:
                continue
            # Pictures come in the order of showing, so what was wanted before this one will not come any more.
            due = sorted(ticks for ticks in self._wanted if ticks <= picture.pts)
            lost = [ticks for ticks in due if picture.is_corrupt or ticks < picture.pts - _STAND_IN_SECONDS * _TICKS]
            items += map(self._lose, lost)
            if met := due[len(lost) :]:
                self._wanted = {ticks: end for ticks, end in self._wanted.items() if ticks not in met}
                items.append(Frame(picture.pts / _TICKS, self._display.show(picture, context.sample_aspect_ratio)))
        return items

    def _lose(self, ticks: int) -> Lost:
        return Lost(ticks / _TICKS, self._wanted.pop(ticks))

    def _context(self, codec: Codec) -> av.VideoCodecContext:
        if not self._open:
            context = cast(av.VideoCodecContext, av.CodecContext.create(codec.name, "r"))
            context.extradata = codec.extradata
            for name, value in codec.stated.items():
                setattr(context, name, value)
            context.thread_count = self._threads
            context.options = {"max_pixels": str(MAX_PIXELS), "skip_loop_filter": "default" if self.deblocks else "all"}
            self._open, self._display = (codec, context), codec.display
        return self._open[1]
