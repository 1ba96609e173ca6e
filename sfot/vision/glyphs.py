"""The game's typeface, drawn letter by letter as a line of video would show it."""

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

# A line has one row and ZOOM columns a unit: letters are placed finely, and only sideways.
ZOOM = 3
ASCENT, ROWS = 19, 26
LEAD, CELL = 5 * ZOOM, 30 * ZOOM  # a glyph's pen position in its cell, and the cell's width
DRAWN_ZOOM = 9
NEIGHBOURLY = 4 * ZOOM  # how far from a glyph's advance the next may stand and still share ink with it


@dataclass(frozen=True)
class Look:
    """What scaling, compression and the font's weight did to the letters. Both are in units."""

    blur: float = 0.8
    swell: float = 0


class Glyphs:
    """Every character in one `Look`. Ink runs from 0 to 1, and sums of it are in square units."""

    def __init__(self, cells: Numbers, advances: NDArray[np.int64]) -> None:
        self.cells, self.advances = cells, advances
        self._columns = cells.transpose(0, 2, 1).reshape(len(cells), -1)
        self.energies = np.square(self._columns).sum(1) / ZOOM

    def draw(self, glyphs: list[int], pens: list[int], width: int) -> Numbers:
        line = np.zeros((ROWS, max([width, *pens]) + CELL), np.float32)
        for glyph, pen in zip(glyphs, pens, strict=True):
            line[:, pen : pen + CELL] += self.cells[glyph]
        return line[:, LEAD : LEAD + width]

    def gains(self, ink: Numbers, glyphs: list[int] | slice) -> Numbers:
        """For each of `glyphs` and each pen position, how much drawing it there would lower the squared error."""
        width = ink.shape[1]
        padded = np.zeros((width + CELL, ROWS), np.float32)
        padded[LEAD : LEAD + width] = ink.T
        # Column by column, the cell at each pen position is one run of memory.
        windows = np.lib.stride_tricks.sliding_window_view(padded.ravel(), CELL * ROWS)[: width * ROWS : ROWS]
        shared = self._columns[glyphs] @ np.ascontiguousarray(windows).T
        return np.asarray(shared * (2 / ZOOM) - self.energies[glyphs, None])

    def hidden_energies(self, width: int) -> Numbers:
        """For each glyph and pen position, the ink that falls past the end of a line."""
        beyond = np.zeros((len(self.cells), max(CELL, LEAD + width + 1)), np.float32)
        beyond[:, :CELL] = np.square(self.cells).sum(1)[:, ::-1].cumsum(1)[:, ::-1] / ZOOM
        return beyond[:, LEAD + width - np.arange(width)]

    @cached_property
    def widening(self) -> "Glyphs":
        """How each glyph's ink changes as it grows wider about its middle."""
        columns, inks = np.arange(CELL, dtype=np.float32), self.cells.sum(1)
        middles = inks @ columns / (inks.sum(1) + 1e-6)
        return Glyphs(np.gradient(self.cells, axis=2) * (middles[:, None, None] - columns), self.advances)

    @cached_property
    def overlaps(self) -> Numbers:
        """The gain counted twice where neighbours share ink, by distance between pens, left glyph and right glyph."""
        shared = np.zeros((CELL + 1, len(self.cells), len(self.cells)), np.float32)
        for shift in range(CELL):
            # Only glyphs that could be neighbours at this distance, which are few.
            lefts = np.flatnonzero(np.abs(self.advances - shift) <= NEIGHBOURLY)
            ends = self._columns[lefts, shift * ROWS :]
            shared[shift, lefts] = ends @ self._columns[:, : ends.shape[1]].T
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
        self._sheet = np.array(sheet)
        self._sharp: dict[float, Numbers] = {}
        self._looks: dict[Look, Glyphs] = {}

    def spell(self, text: str) -> list[int]:
        return [self.characters.index(character) for character in text if character in self.characters]

    def glyphs(self, look: Look) -> Glyphs:
        if look not in self._looks:
            if look.swell not in self._sharp:
                self._sharp[look.swell] = self._swollen(look.swell)
            fine = self._sharp[look.swell]
            blurred = cv2.GaussianBlur(fine, (0, 0), look.blur * ZOOM)[ZOOM // 2 :: ZOOM]
            self._looks[look] = Glyphs(np.array(blurred, np.float32).reshape(-1, ROWS, CELL), self._advances)
        return self._looks[look]

    def _swollen(self, swell: float) -> Numbers:
        side = 1 + 2 * round(abs(swell) * DRAWN_ZOOM)
        sheet = (cv2.erode if swell < 0 else cv2.dilate)(self._sheet, np.ones((side, side), np.uint8))
        size = (CELL, ROWS * ZOOM * len(self.characters))
        return np.asarray(cv2.resize(sheet, size, interpolation=cv2.INTER_AREA), np.float32) / np.float32(255)
