"""Tells a card that could not be named from an empty slot, by the sides of its frame and the art between them."""

from itertools import pairwise

import cv2
import numpy as np

from sfot.cards.art import HEIGHT, INSET, SLOT, TOP
from sfot.cards.records import SLOTS, Placed
from sfot.cards.rows import MARGIN, Row

FAINT = 1  # grey levels a sample; a gentler slope than this counts for little
SIDE = 0.7  # how much of a column must slope the same way to be a frame's side
TEXTURED = 1.5  # the mean slope down a slot; cards have over 2, and most rugs about 1 or less
ABOVE_PRICE = 90  # samples of the compared height; the price hides the left side below them


class Outlines:
    def __init__(self, row: Row) -> None:
        grey = cv2.GaussianBlur(row.luma.astype(np.float32), (5, 5), 1)
        compared = grey[MARGIN + TOP : MARGIN + TOP + HEIGHT, MARGIN:-MARGIN]
        down, across = (slope.reshape(HEIGHT, SLOTS, SLOT) for slope in np.gradient(compared))
        lines = np.abs((across / (np.sqrt(across**2 + down**2) + FAINT))[:ABOVE_PRICE].mean(axis=0))
        self._opens = lines[:, 1:INSET].max(axis=1) >= SIDE
        self._closes = lines[:, -INSET:-1].max(axis=1) >= SIDE
        self._textured = np.abs(down[:, :, INSET:-INSET]).mean(axis=(0, 2)) >= TEXTURED

    def is_covered(self, place: Placed) -> bool:
        """By anything busier than the bare board."""
        return all(self._textured[slot] for slot in place.slots)

    def is_one_card(self, place: Placed) -> bool:
        slots = place.slots
        divided = any(self._closes[left] or self._opens[right] for left, right in pairwise(slots))
        return bool(self._opens[slots[0]] and self._closes[slots[-1]]) and not divided and self.is_covered(place)
