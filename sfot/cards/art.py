"""What is compared of a card's art. Catalogues and frames go through the same filters, on one grid of samples.

Raise `index.FORMAT` with any change here, since an index holds the results.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from sfot.vision.picture import Picture, Pixels

Floats = NDArray[np.float32]

SLOT = 72  # samples across a slot
ART_HEIGHT, ART_WIDTHS = 131, {1: 62, 2: 134, 3: 210}
# The part that is compared: clear of the card's frame, and of the numbers along its top.
INSET, TOP, HEIGHT = 12, 18, 108
COLOUR_CELL = 12  # samples
COLOUR_ROWS = range(1, 7)  # of cells; a badge may cover the art above them, and the price below
NOISE = 1.0  # grey levels; detail fainter than this is not amplified


@dataclass(frozen=True)
class Detail:
    """One scale of a picture's detail: what a blur of `blur` samples keeps, and a wider one loses."""

    blur: float
    stride: int

    def of(self, luma: Pixels) -> Floats:
        """Evened out in contrast, so that a flash or an enchantment's flames weigh no more than the art beside them."""
        grey = luma.astype(np.float32)
        band = _blurred(grey, self.blur) - _blurred(grey, 1.8 * self.blur)
        return np.asarray(band / np.sqrt(_blurred(band * band, 3 * self.blur) + NOISE**2))

    def patterns(self, detail: Floats, size: int, corners: Sequence[tuple[int, int]]) -> Floats:
        """The compared part at each left and top, as a vector. Upright lines are taken out: every frame has them."""
        width, stride = compared_width(size), self.stride
        parts = np.array([detail[top : top + HEIGHT : stride, left : left + width : stride] for left, top in corners])
        parts -= parts.mean(axis=1, keepdims=True)
        return parts.reshape(len(corners), -1)

    def length(self, size: int) -> int:
        return HEIGHT * compared_width(size) // self.stride**2


# The coarse scale is cheap enough to try on every card. The fine one decides, as it outlasts an enchantment.
COARSE, FINE = Detail(blur=1.6, stride=3), Detail(blur=1.0, stride=2)


@dataclass(frozen=True)
class Art:
    coarse: NDArray[np.int8]
    fine: NDArray[np.int8]
    colours: Pixels


def describe(picture: Picture, size: int) -> Art:
    """`picture` is all of a card's art, in any proportions."""
    shape = (ART_WIDTHS[size], ART_HEIGHT)
    planes = np.dstack([resized(plane, *shape) for plane in (picture.luma, picture.blue, picture.red)])
    left = (ART_WIDTHS[size] - compared_width(size)) // 2
    patterns = (scale.patterns(scale.of(planes[..., 0]), size, [(left, TOP)])[0] for scale in (COARSE, FINE))
    coarse, fine = ((pattern * 40).round().clip(-127, 127).astype(np.int8) for pattern in patterns)
    return Art(coarse, fine, colours(planes[TOP : TOP + HEIGHT, left : left + compared_width(size)], size))


def colours(planes: Pixels, size: int) -> Pixels:
    """The mean Cb and Cr of each cell of the compared part, which `planes` shows at any resolution."""
    cells = resized(planes, compared_width(size) // COLOUR_CELL, HEIGHT // COLOUR_CELL)
    return cells[COLOUR_ROWS, :, 1:].reshape(-1, 2)


def compared_width(size: int) -> int:
    return size * SLOT - 2 * INSET


def unit_vectors(rows: NDArray[np.int8] | Floats) -> Floats:
    """Their products are correlations."""
    vectors = rows.astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-3
    return vectors


def resized(pixels: Pixels, width: int, height: int) -> Pixels:
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _blurred(plane: Floats, sigma: float) -> Floats:
    reach = 2 * round(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(plane, (reach, reach), sigma), np.float32)
