"""Drawn matchup screens, and a video made of them that needs no encoding."""

import math
from dataclasses import dataclass, field
from functools import cache

import av
import cv2
import numpy as np

from bazaarghost_dagster.demo.drawing import draw_gameplay, draw_matchup
from sfot.records import Gap
from sfot.video import Frame
from sfot.vision.geometry import TRACKING
from sfot.vision.picture import Picture

SIZE = (852, 480)
FADE, SEGMENT, FPS = 0.5, 10, 4
NAME_CENTRE = (round(0.76 * SIZE[0]), round(0.785 * SIZE[1]))


@cache
def screen(name, rank="gold", tracking=TRACKING):
    return draw_matchup(name, rank, 1, SIZE, tracking=tracking)


@cache
def board():
    return draw_gameplay(3, SIZE)


def covered(rgb, from_x, colour=(70, 110, 150)):
    """With a webcam over everything right of `from_x` around the plate."""
    rgb = rgb.copy()
    rgb[300:460, from_x:] = colour
    return rgb


def moved(rgb, right, down):
    return np.roll(rgb, (down, right), (0, 1))


def picture(rgb):
    return Picture.from_rgb(rgb)


@dataclass(frozen=True)
class Showing:
    start: float
    name: str | None
    rank: str = "gold"
    seconds: float = 5.5
    fade: float = FADE


@cache
def _video_frame(name, rank, opacity, height):
    rgb = cv2.addWeighted(screen(name, rank), opacity, board(), 1 - opacity, 0) if opacity else board()
    rgb = cv2.resize(rgb, (height * 16 // 9 // 4 * 4, height), interpolation=cv2.INTER_AREA)
    return av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format="yuv420p")


@dataclass(eq=False)
class DrawnTrack:
    """`frozen` stretches have no frames at all, and `lost` ones are reported as gaps."""

    showings: list[Showing]
    duration: float
    height: int
    frozen: tuple[tuple[float, float], ...] = ()
    lost: tuple[tuple[float, float], ...] = ()
    fetched: set[int] = field(default_factory=set)
    name: str = "drawn"
    has_cheap_first_keyframes = False

    def keyframes(self, start, end, *, cadence):
        return self._at(np.arange(0, self.duration, cadence).tolist(), start, end, 0)

    keyframes_only = keyframes

    def cheap_frames(self, times, *, step):
        return iter(())

    def frames(self, start, end, *, step):
        return self._at(np.arange(0, self.duration, 1 / FPS).tolist(), start, end, step)

    def fetch_spans(self, start, end):
        start, end = max(start, 0), min(end, self.duration)
        segments = range(int(start // SEGMENT), math.ceil(end / SEGMENT))
        return [(max(start, index * SEGMENT), min(end, (index + 1) * SEGMENT)) for index in segments]

    def first_keyframe_at(self, time):
        return next((frame for frame in self.keyframes(time, time + 2, cadence=2) if isinstance(frame, Frame)), None)

    def prefetch_first_keyframes(self, times):
        pass

    prefetch_segment = prefetch_first_keyframes

    def _at(self, times, start, end, step):
        due = start
        for time in times:
            if not due <= time < end or any(begin <= time < until for begin, until in self.frozen):
                continue
            self.fetched.add(int(time // SEGMENT))
            if lost := next((span for span in self.lost if span[0] <= time < span[1]), None):
                yield Gap(start=max(start, lost[0]), end=min(end, lost[1]), reason="lost")
                due = lost[1]
            else:
                yield Frame(time, self._picture(time))
                due = time + step

    def _picture(self, time):
        for each in self.showings:
            if (inside := min(time - each.start, each.start + each.seconds - time)) > 0:
                opacity = round(min(1, inside / each.fade), 1) if each.fade else 1
                return _video_frame(each.name, each.rank, opacity, self.height)
        return _video_frame(None, None, 0, self.height)


class DrawnVideo:
    cuts = ()
    is_growing = may_be_edited = False

    def __init__(self, duration, *showings, frozen=()):
        self.duration = duration
        self.scout, self.reader = (DrawnTrack(list(showings), duration, height, frozen) for height in (160, 480))
