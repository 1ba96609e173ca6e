"""Make a decoded picture what a player would show: cropped, with square pixels, and the right way up."""

import math
import re
import struct
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import av
import av.logging
import numpy as np
from av.container import Container
from av.sidedata.sidedata import SideDataContainer

MAX_WIDTH, MAX_HEIGHT = 4096, 2304
MAX_PIXELS = MAX_WIDTH * MAX_HEIGHT
_NEARLY_SQUARE = 0.01  # encoders state 640:639 to make 852x480 exactly 16:9
_MOST_STRETCH = 8

_log_settings = threading.Lock()  # FFmpeg's are the whole process's

Matrix = tuple[int, int, int, int]  # (a, b, c, d) shows the point (x, y) at (ax + cy, bx + dy)


@dataclass(frozen=True)
class Display:
    """How pictures are to be shown. What is None here is left to the bitstream."""

    crop: tuple[int, ...] = (0, 0, 0, 0)  # pixels off the left, right, top and bottom
    sample_aspect: Fraction | None = None
    matrix: Matrix | None = None

    @classmethod
    def of(cls, stream: av.VideoStream, packets: Iterable["av.Packet[av.VideoStream]"]) -> Self:
        """What the container states. PyAV gives its matrix only with a picture, so the first one is decoded."""
        context, matrix = stream.codec_context, None
        context.thread_count = 1
        context.options = {"max_pixels": str(MAX_PIXELS), "flags2": "+showall"}
        for packet in packets:
            with suppress(av.FFmpegError):
                if pictures := context.decode(packet):
                    matrix = matrix_of(pictures[0])
                    break
        stated = stream.sample_aspect_ratio
        # Where the two agree, the bitstream is the one to follow: it can change midway.
        overrides = stated and abs(stated / (context.sample_aspect_ratio or 1) - 1) > _NEARLY_SQUARE
        return cls(_crop_of(stream.container), stated if overrides else None, matrix)

    def show(self, picture: av.VideoFrame, sample_aspect: Fraction | None) -> av.VideoFrame:
        """`sample_aspect` is the bitstream's. A picture that needs nothing is not copied."""
        stretch = float(self.sample_aspect or sample_aspect or 1)
        if abs(stretch - 1) <= _NEARLY_SQUARE or not 1 / _MOST_STRETCH <= stretch <= _MOST_STRETCH:
            stretch = 1
        if stretch == 1 and not any(self.crop) and not self.matrix:
            return picture
        planes = picture.to_ndarray(format="yuv444p", dst_color_range="MPEG", threads=1)
        left, right, top, bottom = self.crop
        if left + right < picture.width and top + bottom < picture.height:
            planes = planes[:, top : picture.height - bottom, left : picture.width - right]
        # Stretched and never squeezed, so that no detail is lost.
        height, width = planes.shape[1] * max(1, 1 / stretch), planes.shape[2] * max(1, stretch)
        a, b, c, d = self.matrix or (1, 0, 0, 1)
        if abs(b) > abs(a):  # nearer a quarter turn than none
            planes, width, height, a, d = planes.transpose(0, 2, 1), height, width, c, b
        planes = planes[:, :: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
        shrink = max(1, math.sqrt(width * height / MAX_PIXELS))
        upright = av.VideoFrame.from_ndarray(np.ascontiguousarray(planes, np.uint8), "yuv444p")
        size = (max(1, round(side / shrink)) for side in (width, height))
        return upright.reformat(next(size), next(size), "yuv420p", interpolation="BICUBIC", threads=1)

    def turned_as(self, picture: av.VideoFrame) -> Self:
        """A bitstream may state a matrix too, which holds for the pictures that follow."""
        return replace(self, matrix=matrix) if (matrix := matrix_of(picture)) else self


def matrix_of(picture: av.VideoFrame) -> Matrix | None:
    # `picture.side_data` would tie the picture into a cycle, which only the garbage collector frees.
    data = SideDataContainer(picture).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    return struct.unpack_from("2i4x2i", data) if data else None


def _crop_of(container: Container) -> tuple[int, ...]:
    """PyAV has no other way to a stream's cropping than FFmpeg's description, which goes through its log."""
    with _log_settings:
        level, skips = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.INFO)
        av.logging.set_skip_repeated(False)
        try:
            description = container.dumps_format()  # type: ignore[attr-defined]
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skips)
    found = re.search(r"^ +Frame Cropping: (\d+)/(\d+)/(\d+)/(\d+)$", description, re.MULTILINE)
    return tuple(map(int, found.groups())) if found else Display.crop
