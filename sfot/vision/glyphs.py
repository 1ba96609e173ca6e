"""The game's typeface, drawn letter by letter as a line of video would show it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from sfot.errors import ErrorKind, SfotError
from sfot.vision.geometry import FONT_SIZE, TRACKING
from sfot.vision.inference import Numbers
from sfot.vision.picture import Pixels

# A line has one row and ZOOM columns a unit: letters are placed finely, and only sideways.
ZOOM = 3
ASCENT, ROWS = 19, 26
LEAD, CELL = 5 * ZOOM, 30 * ZOOM  # a glyph's pen position in its cell, and the cell's width
DRAWN_ZOOM = 9
SWELLS = (-1 / 9, 0, 1 / 9, 2 / 9)  # units; the first is for SemiBold, which the game may use
NEIGHBOURLY = 4 * ZOOM  # how far from a glyph's advance the next may stand and still share ink with it
_STRIP = 5 * ZOOM  # columns; a cell holds a whole number of these


@dataclass(frozen=True)
class Look:
    """What scaling, compression and the font's weight did to the letters. Both are in units."""

    blur: float = 0.8
    swell: float = 0


class Glyphs:
    """Characters in one `Look`. Ink runs from 0 to 1, and sums of it are in square units.

    `cells` is indexed by glyph, column and row, so that neighbouring columns are one run of memory.
    """

    def __init__(self, cells: Numbers, advances: NDArray[np.int64]) -> None:
        self.cells, self.advances = cells, advances
        self._column_energies = np.einsum("gcr,gcr->gc", cells, cells) / ZOOM
        self.energies = self._column_energies.sum(1)

    def draw(self, glyphs: Iterable[int], pens: list[int], width: int) -> Numbers:
        line = np.zeros((max([width, *pens]) + CELL, ROWS), np.float32)
        for glyph, pen in zip(glyphs, pens, strict=True):
            line[pen : pen + CELL] += self.cells[glyph]
        return line[LEAD : LEAD + width].T.copy()

    def draw_widening(self, glyphs: list[int], pens: list[int], width: int) -> Numbers:
        """How the drawing changes as each glyph grows wider about its middle."""
        cells, columns = self.cells[glyphs], np.arange(CELL, dtype=np.float32)
        middles = cells.sum(2) @ columns / (cells.sum((1, 2)) + 1e-6)
        changes = np.gradient(cells, axis=1) * (middles[:, None] - columns)[..., None]
        return Glyphs(changes, self.advances[glyphs]).draw(range(len(glyphs)), pens, width)

    def gains(self, ink: Numbers, glyphs: list[int] | slice) -> Numbers:
        """For each of `glyphs` and each pen position, how much drawing it there would lower the squared error."""
        cells, width = self.cells[glyphs], ink.shape[1]
        padded = np.zeros((width + CELL, ROWS), np.float32)
        padded[LEAD : LEAD + width] = ink.T
        # Cells are matched strip by strip, since a copy of a whole cell's ink for each position takes megabytes.
        strips = np.lib.stride_tricks.sliding_window_view(padded.ravel(), _STRIP * ROWS)[::ROWS].copy()
        matches = (cells.reshape(-1, _STRIP * ROWS) @ strips.T).reshape(len(cells), -1, len(strips))
        shared = sum(matches[:, place, left : left + width] for place, left in enumerate(range(0, CELL, _STRIP)))
        return np.asarray(shared * (2 / ZOOM) - self.energies[glyphs, None])

    def hidden_energies(self, width: int) -> Numbers:
        """For each glyph and pen position, the ink that falls past the end of a line."""
        beyond = np.zeros((len(self.cells), max(CELL, LEAD + width + 1)), np.float32)
        beyond[:, :CELL] = self._column_energies[:, ::-1].cumsum(1)[:, ::-1]
        return beyond[:, LEAD + width - np.arange(width)]

    @cached_property
    def overlaps(self) -> Numbers:
        """The gain counted twice where neighbours share ink, by kerning plus `NEIGHBOURLY`, left glyph and right."""
        inks = self.cells.reshape(len(self.cells), -1)
        shared = np.zeros((2 * NEIGHBOURLY + 1, len(inks), len(inks)), np.float32)
        for distance in range(CELL):
            lefts = np.flatnonzero(np.abs(distance - self.advances) <= NEIGHBOURLY)
            ends = inks[lefts, distance * ROWS :]
            shared[distance - self.advances[lefts] + NEIGHBOURLY, lefts] = ends @ inks[:, : ends.shape[1]].T
        return shared * np.float32(2 / ZOOM)


class Alphabet:
    def __init__(self, font: Path, characters: str) -> None:
        self.characters = "".join(dict.fromkeys("".join(characters.split())))
        try:
            face = ImageFont.truetype(font, FONT_SIZE * DRAWN_ZOOM, layout_engine=ImageFont.Layout.BASIC)
        except OSError:
            raise SfotError(ErrorKind.DEPENDENCY, f"{font} is not a font") from None
        advances = (face.getlength(each) / DRAWN_ZOOM + TRACKING for each in self.characters)
        self._advances = np.array([max(1, round(advance * ZOOM)) for advance in advances])
        sheet = Image.new("L", (CELL * DRAWN_ZOOM // ZOOM, ROWS * DRAWN_ZOOM * len(self.characters)))
        pen = ImageDraw.Draw(sheet)
        for index, character in enumerate(self.characters):
            pen.text((LEAD * DRAWN_ZOOM / ZOOM, (index * ROWS + ASCENT) * DRAWN_ZOOM), character, 255, face, "ls")
        drawn = np.asarray(sheet)
        self._sharp = {swell: _swollen(drawn, swell) for swell in SWELLS}
        self._looks: dict[Look, Glyphs] = {}

    def spell(self, text: str) -> list[int]:
        return [self.characters.index(character) for character in text if character in self.characters]

    def glyphs(self, look: Look) -> Glyphs:
        if look not in self._looks:
            fine = self._sharp[look.swell] / np.float32(255)
            blurred = np.asarray(cv2.GaussianBlur(fine, (0, 0), look.blur * ZOOM)[ZOOM // 2 :: ZOOM], np.float32)
            self._looks[look] = Glyphs(blurred.reshape(-1, ROWS, CELL).transpose(0, 2, 1).copy(), self._advances)
        return self._looks[look]


def _swollen(sheet: Pixels, swell: float) -> Pixels:
    """At `ZOOM` samples a unit, both ways."""
    side = 1 + 2 * round(abs(swell) * DRAWN_ZOOM)
    swollen = (cv2.erode if swell < 0 else cv2.dilate)(sheet, np.ones((side, side), np.uint8))
    size = (CELL, len(sheet) * ZOOM // DRAWN_ZOOM)
    return np.asarray(cv2.resize(swollen, size, interpolation=cv2.INTER_AREA), np.uint8)
