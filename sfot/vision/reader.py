"""Reads the name on one plate in one picture: OCR proposes, and the typeface drawn over the pixels decides."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sfot.records import NameState
from sfot.settings import Settings
from sfot.vision.alignment import NameImage, Pose, align
from sfot.vision.bounds import Bounds, BoundsFinder
from sfot.vision.geometry import Place
from sfot.vision.glyphs import ZOOM, Alphabet, Glyphs
from sfot.vision.inference import Numbers, require_cuda
from sfot.vision.lattice import Spelling, spell
from sfot.vision.ocr import Engine, tesseract
from sfot.vision.ocr.ppocr import PpOcr
from sfot.vision.picture import Picture
from sfot.vision.typeface import find_font

MASK = "*"
MIN_WIDTH = 8  # units
MIN_CONTRAST = 25
MIN_LETTERS = 2
TRUST = 1.5  # what an engine's word is worth, in the lattice's scores
CUT_MARGIN = 0.5  # units; a letter that ends closer than this to a cover may be part of a wider one
STRAINED, SPOILT = 0.22, 0.42  # a letter's misfit at which doubt is even, and at which it is not a letter


@dataclass(frozen=True)
class Reading:
    name: str | None
    state: NameState
    confidence: float
    end: float = 0  # of the name, or where a cover cuts it off: in units right of the emblem's centre


UNREADABLE = Reading(None, "unreadable", 0)


class NameReader:
    """Making one checks that what it needs is installed; models load on first use."""

    def __init__(self, settings: Settings) -> None:
        self._font, self._characters = find_font(settings.font), settings.charset + MASK
        if settings.gpu:
            require_cuda()
        self._engine: Engine
        self._second_engine: Engine | None = None
        if settings.ocr_engine == "tesseract":
            self._engine = tesseract.Tesseract(self._characters, psm=settings.psm)
        else:
            self._engine = PpOcr(self._characters, threads=settings.threads, gpu=settings.gpu)
            if tesseract.is_installed():
                self._second_engine = tesseract.Tesseract(self._characters, psm=settings.psm)

    @cached_property
    def _bounds(self) -> BoundsFinder:
        return BoundsFinder()

    @cached_property
    def _alphabet(self) -> Alphabet:
        return Alphabet(self._font, self._characters)

    def read(self, picture: Picture, place: Place, covered_from: float | None, *, second: bool = False) -> Reading:
        """`second` also asks the second engine, if there is one."""
        bounds = self._bounds.find(picture, place, covered_from)
        if bounds.end - bounds.start < MIN_WIDTH:
            return UNREADABLE
        image = NameImage(picture, place, bounds)
        if image.contrast < MIN_CONTRAST:
            return UNREADABLE
        engines = [self._engine, self._second_engine] if second and self._second_engine else [self._engine]
        opinions = [self._alphabet.spell(engine.read(image.for_ocr())) for engine in engines]

        pose = Pose()
        letters = opinions[0] or spell(self._alphabet.glyphs(pose.look), image.line(pose), [], 0).letters
        for _ in range(2):  # a misreading may have spoilt the alignment
            if not letters:
                return UNREADABLE
            line, pose = align(image, self._alphabet, letters, pose)
            glyphs = self._alphabet.glyphs(pose.look)
            spelling = spell(glyphs, line, opinions, TRUST)
            if spelling.letters == letters:
                break
            letters = spelling.letters
        self.debug = (opinions, spelling, line, glyphs, pose, bounds, image)
        return self._conclude(spelling, line, glyphs, bounds) if letters else UNREADABLE

    def _conclude(self, spelling: Spelling, line: Numbers, glyphs: Glyphs, bounds: Bounds) -> Reading:
        text = "".join(self._alphabet.characters[letter] for letter in spelling.letters)
        if text.count(MASK) >= max(2, len(text) / 2):
            return Reading(None, "masked", text.count(MASK) / len(text))

        ends = (spelling.pens + glyphs.advances[spelling.letters]).tolist()
        misfits = _misfits(line, glyphs.draw(spelling.letters, spelling.pens, line.shape[1]), ends, bounds.covered)
        kept = 0
        while kept < len(text) and text[kept] != MASK and misfits[kept] < SPOILT:
            if bounds.covered and ends[kept] > line.shape[1] - CUT_MARGIN * ZOOM:
                break
            kept += 1
        if kept < MIN_LETTERS:
            return UNREADABLE
        misfit, margin = max(misfits[:kept]), min(spelling.margins[:kept])
        self.features = (misfit, float(np.median(misfits[:kept])), margin, bounds.certainty)
        confidence = _logistic(margin / (0.2 + 4 * misfit)) * _logistic((STRAINED - misfit) / 0.03)
        state: NameState = "partial" if bounds.covered or kept < len(text) else "complete"
        return Reading(text[:kept], state, confidence * bounds.certainty, bounds.end)


def _misfits(line: Numbers, drawn: Numbers, ends: list[int], covered: bool) -> list[float]:
    """Each letter's squared error, as a share of the ink that a typical letter of its width has."""
    errors, ink = np.square(line - drawn).sum(0), np.square(drawn).sum(0)
    edges = [0, *ends[:-1], ends[-1] if covered else len(errors)]
    typical = float(ink.mean()) + 1e-6
    spans = [slice(left, max(right, left + 1)) for left, right in zip(edges, edges[1:], strict=False)]
    return [float(errors[span].sum()) / (typical * max(span.stop - span.start, 10 * ZOOM)) for span in spans]


def _logistic(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2
