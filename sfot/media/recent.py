"""The last few decoded pictures of a rendition. The scout, the clock and the reader often want the same one."""

from sfot.media.decoding import Decoder
from sfot.media.groups import Group
from sfot.video import EPSILON, Frame

_KEPT, _KEPT_PIXELS = 16, 8 * 1920 * 1080
_FINE_HEIGHT = 900  # from here up, blocks are too small to hinder reading, and deblocking is a seventh of the work


class RecentFrames:
    def __init__(self, threads: int) -> None:
        self._frames: dict[float, Frame] = {}
        self._threads = threads
        self._decoder = Decoder(threads, deblocks=False)  # one for all lone keyframes: opening it costs a tenth of one

    def at(self, time: float) -> Frame | None:
        return self._frames.get(round(time, 3))

    def keyframe_in(self, start: float, end: float) -> Frame | None:
        """The first that is kept."""
        inside = (frame for frame in self._frames.values() if start <= frame.time + EPSILON < end)
        return min((frame for frame in inside if frame.picture.key_frame), key=lambda frame: frame.time, default=None)

    def keyframe_of(self, group: Group) -> Frame | None:
        """Decoded by itself, unless it is kept. None if that fails."""
        if known := self.at(group.start):
            return known
        frame = self._decoded(group)
        if frame and self._decoder.deblocks != (is_coarse := frame.picture.height < _FINE_HEIGHT):
            self._decoder = Decoder(self._threads, deblocks=is_coarse)
            frame = self._decoded(group)
        if frame:
            self.keep(frame)
        return frame

    def keep(self, frame: Frame) -> None:
        self._frames[round(frame.time, 3)] = frame
        while len(self._frames) > min(_KEPT, _KEPT_PIXELS / (frame.picture.width * frame.picture.height)):
            del self._frames[next(iter(self._frames))]

    def clear(self) -> None:
        """The decoder's pictures go too."""
        self._frames.clear()
        self._decoder = Decoder(self._threads, deblocks=self._decoder.deblocks)

    def _decoded(self, group: Group) -> Frame | None:
        first, *_ = *self._decoder.decode(group, [0]), *self._decoder.drain()
        return first if isinstance(first, Frame) else None
