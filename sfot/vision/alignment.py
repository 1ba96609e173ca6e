"""Brings a name's pixels to the size, baseline and levels at which `glyphs` draws, using a rough reading of it."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from sfot.vision.bounds import Bounds
from sfot.vision.geometry import BASELINE, TRACKING, Place
from sfot.vision.glyphs import ASCENT, ROWS, SWELLS, ZOOM, Alphabet, Glyphs, Look
from sfot.vision.inference import Numbers
from sfot.vision.lattice import place_letters
from sfot.vision.picture import Picture, Pixels

MARGIN = 4  # units of plate kept either side of the name
COVER_BLEED = 1  # units that a cover's edge smears to its left
REACH = 20  # units above and below the plate's centre line
BLURS = (0.45, 0.6, 0.8, 1.05, 1.4, 1.8)
ROUNDS = 2
MAX_STRETCH = 0.14
SIDE_BEARINGS = 0.8 + TRACKING  # units by which a name's advance exceeds its ink


@dataclass(frozen=True)
class Pose:
    """How the name differs from what the plate's place predicts."""

    wide: float = 1
    tall: float = 1
    drop: float = 0  # of the baseline, in units


PREDICTED = Pose()


class NameImage:
    def __init__(self, picture: Picture, place: Place, bounds: Bounds) -> None:
        left, right = bounds.start - MARGIN, bounds.end + (-COVER_BLEED if bounds.covered else MARGIN)
        grey = picture.grey(place.window(left, -REACH, right - left, 2 * REACH, zoom=ZOOM))
        body = grey[(REACH - 9) * ZOOM : (REACH + 12) * ZOOM : 2, ::2].ravel()
        ground, letters = (float(level) for level in np.sort(body)[[len(body) // 4, len(body) * 49 // 50]])
        self.width, self.covered = bounds.end - bounds.start, bounds.covered
        self.contrast = letters - ground
        self._ink = (grey.astype(np.float32) - ground) / max(self.contrast, 1)

    def for_ocr(self) -> Pixels:
        band = self._ink[(REACH - 13) * ZOOM : (REACH + 17) * ZOOM]
        line = cv2.resize(band, (round(band.shape[1] * 48 / band.shape[0]), 48), interpolation=cv2.INTER_AREA)
        return np.asarray((20 + 215 * line).clip(0, 255), np.uint8)

    def line(self, pose: Pose = PREDICTED) -> Numbers:
        top = (REACH + BASELINE + pose.drop + (0.5 - ASCENT) * pose.tall) * ZOOM - 0.5
        to_source = np.array([[pose.wide, 0, 0], [0, pose.tall * ZOOM, top]])
        size, flags = (int(self._ink.shape[1] / pose.wide), ROWS), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(self._ink, to_source, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))


def align(image: NameImage, alphabet: Alphabet, letters: list[int]) -> tuple[Numbers, Look]:
    """Alternate between placing the letters and correcting the pose. Gives the line's ink in the final pose."""
    look, pose = Look(), PREDICTED
    stretch = (image.width + SIDE_BEARINGS) * ZOOM / float(alphabet.glyphs(look).advances[letters].sum())
    if not image.covered and abs(stretch - 1) <= MAX_STRETCH:
        pose = Pose(wide=stretch)
    for remaining in range(ROUNDS, -1, -1):
        line = image.line(pose)
        pens = place_letters(alphabet.glyphs(look), line, letters)
        if remaining < ROUNDS:
            look = _best_look(look, line, alphabet, letters, pens)
        if remaining:
            pose = _corrected(pose, line, alphabet.glyphs(look), letters, pens)
    return _levelled(line, alphabet.glyphs(look).draw(letters, pens, line.shape[1]))[1], look


def _best_look(look: Look, line: Numbers, alphabet: Alphabet, letters: list[int], pens: list[int]) -> Look:
    @cache
    def unexplained(look: Look) -> float:
        return _levelled(line, alphabet.glyphs(look).draw(letters, pens, line.shape[1]))[0]

    for field, choices in (("blur", BLURS), ("swell", SWELLS)):
        at = choices.index(getattr(look, field))
        for direction in (1, -1):
            while 0 <= at + direction < len(choices):
                other = replace(look, **{field: choices[at + direction]})
                if unexplained(other) >= unexplained(look):
                    break
                look, at = other, at + direction
    return look


def _corrected(pose: Pose, line: Numbers, glyphs: Glyphs, letters: list[int], pens: list[int]) -> Pose:
    """One Gauss-Newton step for the baseline, the height and the width.

    The width is that of the letters themselves, each about its own middle, so their spacing has no say in it.
    """
    drawn = glyphs.draw(letters, pens, line.shape[1])
    slope, height = np.gradient(drawn, axis=0), np.arange(ROWS, dtype=np.float32)[:, None] + 0.5 - ASCENT
    widening = glyphs.draw_widening(letters, pens, line.shape[1])
    terms = np.array([drawn, -slope, -slope * height, widening, np.ones_like(drawn)]).reshape(5, -1)
    gain, drop, taller, wider, _ = np.linalg.solve(terms @ terms.T + 0.5 * np.eye(5), terms @ line.ravel())
    gain = max(gain, 0.3)
    tall = pose.tall * (1 + float(np.clip(taller / gain, -0.06, 0.06)))
    wide = pose.wide * (1 + float(np.clip(wider / gain, -0.06, 0.06)))
    tall = float(np.clip(tall, 1 - MAX_STRETCH, 1 + MAX_STRETCH))
    wide = float(np.clip(wide, 0.93 * tall, 1.08 * tall))
    return replace(pose, wide=wide, tall=tall, drop=pose.drop + float(np.clip(drop / gain, -1.5, 1.5)))


def _levelled(line: Numbers, drawn: Numbers) -> tuple[float, Numbers]:
    """The share of the line's variance that the drawing leaves unexplained, and the line at the drawing's levels."""
    seen, expected = (line - line.mean()).ravel(), (drawn - drawn.mean()).ravel()
    shared = float(seen @ expected)
    gain = max(shared / (float(expected @ expected) + 1e-6), 0.3)
    return 1 - gain * shared / (float(seen @ seen) + 1e-6), np.asarray((line - line.mean()) / gain + drawn.mean())
