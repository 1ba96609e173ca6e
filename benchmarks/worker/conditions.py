"""Ways in which real footage may differ from our composites."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from sfot.vision.picture import Pixels
from training.plates import GAME, LIGHTER, Typesetting


@dataclass(frozen=True)
class Condition:
    distort: Callable[[Pixels], Pixels] = lambda frame: frame
    heights: tuple[int, ...] = (160, 480)
    aspect: float = 16 / 9
    quantiser: int = 32
    shift: float = 0  # moves the plate down, as a share of the height
    plate_scale: float = 1
    chat_over_name: bool = False
    typesetting: Typesetting = GAME


def _levels(curve: Callable[[np.ndarray], np.ndarray]) -> Condition:
    table = curve(np.arange(256.0)).clip(0, 255).round().astype(np.uint8)
    return Condition(lambda frame: cv2.LUT(frame, table))


def _blur(units: float) -> Condition:
    return Condition(lambda frame: cv2.GaussianBlur(frame, (0, 0), units * len(frame) / 480))


def _inset(across: float, down: float) -> Condition:
    def distort(frame: Pixels) -> Pixels:
        height, width = frame.shape[:2]
        small = cv2.resize(frame, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)
        top, left = (height - small.shape[0]) // 2, (width - small.shape[1]) // 2
        return np.pad(small, ((top, height - top - small.shape[0]), (left, width - left - small.shape[1]), (0, 0)))

    return Condition(distort)


def _covering(rows: slice) -> Condition:
    def distort(frame: Pixels) -> Pixels:
        covered = frame.copy()
        covered[rows, :300] = frame[rows, 600:900]
        return covered

    return Condition(distort)


# For reels of whole runs.
RUN_CONDITIONS = {
    "480p and 160p": Condition(),
    "360p only": Condition(heights=(360,)),
    "letterboxed to 75%": _inset(0.75, 0.75),
    "boxes covered": _covering(slice(200, 316)),
    "clock covered": _covering(slice(200, 520)),
    "1080p only": Condition(heights=(1080,)),
}
CONDITIONS = {
    "unchanged": Condition(),
    "brightness x0.6": _levels(lambda level: level * 0.6),
    "brightness x1.4": _levels(lambda level: level * 1.4),
    "gamma 0.6": _levels(lambda level: 255 * (level / 255) ** 0.6),
    "gamma 1.6": _levels(lambda level: 255 * (level / 255) ** 1.6),
    "range squeezed to 16-235": _levels(lambda level: 16 + level * 219 / 255),
    "range stretched from 16-235": _levels(lambda level: (level - 16) * 255 / 219),
    "blur 1 px": _blur(1),
    "blur 1.5 px": _blur(1.5),
    "quantiser 38": Condition(quantiser=38),
    "quantiser 44": Condition(quantiser=44),
    "chat over the name": Condition(chat_over_name=True),
    "the font's own spacing": Condition(typesetting=Typesetting(tracking=0)),
    "letters 0.8 px closer": Condition(typesetting=Typesetting(tracking=-0.8)),
    "lighter letters": Condition(typesetting=LIGHTER),
    "plate x0.9": Condition(plate_scale=0.9),
    "plate x1.1": Condition(plate_scale=1.1),
    "letterboxed to 75%": _inset(0.75, 0.75),
    "letterboxed, height only, to 90%": _inset(1, 0.9),
    "896x480": Condition(aspect=896 / 480),
    "read at 720p": Condition(heights=(160, 720)),
    "360p only, plate lower": Condition(heights=(360,), shift=0.029),
    "160p only": Condition(heights=(160,)),
}
