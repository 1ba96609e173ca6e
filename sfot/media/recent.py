"""The last few decoded pictures of a rendition. The scout, the clock and the reader often want the same one."""

from sfot.video import Frame

_KEPT, _KEPT_PIXELS = 16, 8 * 1920 * 1080


class RecentFrames:
    def __init__(self) -> None:
        self._frames: dict[float, Frame] = {}

    def at(self, time: float) -> Frame | None:
        return self._frames.get(round(time, 3))

    def keep(self, frame: Frame) -> None:
        self._frames[round(frame.time, 3)] = frame
        while len(self._frames) > min(_KEPT, _KEPT_PIXELS / (frame.picture.width * frame.picture.height)):
            del self._frames[next(iter(self._frames))]

    def clear(self) -> None:
        self._frames.clear()
