"""A frame as Y, Cb and Cr planes, from which patches are cut without converting the rest."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import av

Pixels = NDArray[np.uint8]

_FULL_RANGE = 2  # `ColorRange.JPEG`; reading a still does not load PyAV


@dataclass(frozen=True)
class Window:
    """A grid of `width` by `height` samples, `step` pixels of the frame apart. It may reach past the frame."""

    left: float
    top: float
    step: float
    width: int
    height: int


@dataclass(frozen=True)
class Picture:
    """Planes are in video range (luma 16-235), with chroma at half size."""

    luma: Pixels
    blue: Pixels
    red: Pixels

    @classmethod
    def from_frame(cls, frame: "av.VideoFrame") -> Self:
        if frame.format.name != "yuv420p" or frame.color_range == _FULL_RANGE:
            frame = frame.reformat(format="yuv420p", dst_color_range="MPEG", threads=1)
        return cls(
            *(
                np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
                for plane in frame.planes
            )
        )

    @classmethod
    def from_rgb(cls, rgb: Pixels) -> Self:
        even = np.pad(rgb, ((0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)), mode="edge")
        luma, red, blue = cv2.split(cv2.cvtColor(even, cv2.COLOR_RGB2YCrCb))
        halved = (cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for plane in (blue, red))
        chroma = (np.asarray(cv2.convertScaleAbs(plane, alpha=224 / 255, beta=15.6), np.uint8) for plane in halved)
        return cls(np.asarray(cv2.convertScaleAbs(luma, alpha=219 / 255, beta=16), np.uint8), *chroma)

    @property
    def width(self) -> int:
        return int(self.luma.shape[1])

    @property
    def height(self) -> int:
        return int(self.luma.shape[0])

    def grey(self, window: Window) -> Pixels:
        return _sample(self.luma, window, 1, cv2.INTER_CUBIC)

    def planes(self, window: Window) -> Pixels:
        """Y, Cb and Cr, shaped (3, height, width)."""
        sources = ((self.luma, 1), (self.blue, 2), (self.red, 2))
        return np.array([_sample(plane, window, coarseness, cv2.INTER_LINEAR) for plane, coarseness in sources])

    def rgb(self, window: Window) -> Pixels:
        luma, blue, red = self.planes(window).astype(np.float32)
        full = np.dstack([(luma - 16) * 255 / 219, (red - 15.6) * 255 / 224, (blue - 15.6) * 255 / 224])
        return np.asarray(cv2.cvtColor(full.round().clip(0, 255).astype(np.uint8), cv2.COLOR_YCrCb2RGB), np.uint8)


def _sample(plane: Pixels, window: Window, coarseness: int, interpolation: int) -> Pixels:
    left, top, step = window.left / coarseness, window.top / coarseness, window.step / coarseness
    if (shrink := int(step + 0.3)) > 1:  # interpolation alone would alias
        x = min(max(0, math.floor(left)), max(0, plane.shape[1] - shrink))
        y = min(max(0, math.floor(top)), max(0, plane.shape[0] - shrink))
        part = plane[y : y + math.ceil((window.height + 2) * step), x : x + math.ceil((window.width + 2) * step)]
        rows, columns = max(1, part.shape[0] // shrink), max(1, part.shape[1] // shrink)
        whole = part[: rows * shrink, : columns * shrink]
        plane = np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)
        left, top, step = (left - x) / shrink, (top - y) / shrink, step / shrink
    to_source = np.array([[step, 0, left + step / 2 - 0.5], [0, step, top + step / 2 - 0.5]])
    size, flags = (window.width, window.height), interpolation | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(plane, to_source, size, flags=flags, borderMode=cv2.BORDER_REPLICATE), np.uint8)
