"""Reads the name on one plate in one picture: OCR proposes, and the typeface drawn over the pixels decides."""

import math
import re
import threading
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from sfot.records import NameState
from sfot.settings import Settings
from sfot.vision.alignment import NameImage
from sfot.vision.bounds import Bounds, BoundsFinder
from sfot.vision.fit import Letter, fit_name, fit_without_ocr, typical_misfit
from sfot.vision.geometry import TRACKING, Place
from sfot.vision.glyphs import Alphabet
from sfot.vision.inference import BUILT_IN_WEIGHTS, Weights, require_cuda
from sfot.vision.ocr import Engine, tesseract
from sfot.vision.ocr.ppocr import PpOcr
from sfot.vision.picture import Picture
from sfot.vision.typeface import find_font

MASK = "*"
MIN_WIDTH = 8  # units
MIN_CONTRAST = 25
MIN_PARTIAL = 2  # letters
CUT_MARGIN = 0.5 - TRACKING  # units; a letter that ends closer than this to a cover may be part of a wider one
# Past STRAINED, something lies over a letter, and it stands only if an engine read it too; past SPOILT, not even then.
STRAINED, SPOILT = 0.18, 0.8


@dataclass(frozen=True)
class Reading:
    name: str | None
    state: NameState
    confidence: float
    end: float = 0  # of the name, or where a cover cuts it off: in units right of the emblem's centre
    respelt: bool = False  # the plate has a space or a letter that the character set cannot spell


UNREADABLE = Reading(None, "unreadable", 0)


class NameReader:
    """Making one checks that what it needs is installed; models load on first use."""

    def __init__(self, settings: Settings, weights: Weights = BUILT_IN_WEIGHTS) -> None:
        self._weights = weights
        self._font, self._characters = find_font(settings.font), settings.charset + MASK
        if settings.gpu:
            require_cuda()
        self._one_at_a_time = threading.Lock()  # a reading needs tens of megabytes while it lasts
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
        return BoundsFinder(self._weights)

    @cached_property
    def _alphabet(self) -> Alphabet:
        return Alphabet(self._font, self._characters)

    def read(
        self,
        picture: Picture,
        place: Place,
        covered_from: float | None,
        *,
        expected: str | None = None,
        second_opinion: bool = False,
    ) -> Reading:
        """Where the typeface alone spells the `expected` name, OCR is spared."""
        with self._one_at_a_time:
            return self._read(picture, place, covered_from, expected, second_opinion)

    def _read(
        self, picture: Picture, place: Place, covered_from: float | None, expected: str | None, second_opinion: bool
    ) -> Reading:
        bounds = self._bounds.find(picture, place, covered_from)
        if bounds.end - bounds.start < MIN_WIDTH:
            return UNREADABLE
        image = NameImage(picture, place, bounds)
        if image.contrast < MIN_CONTRAST:
            return UNREADABLE
        if expected:
            reading = _conclude(fit_without_ocr(image, self._alphabet, expected), bounds)
            if reading.name == expected:
                return reading
        engines = [self._engine, self._second_engine] if second_opinion and self._second_engine else [self._engine]
        opinions = [engine.read(image.for_ocr()) for engine in engines]
        reading = _conclude(fit_name(image, self._alphabet, [opinion.text for opinion in opinions]), bounds)
        if reading.name and reading.state == "complete":
            return replace(reading, respelt=self._respells(reading.name, opinions[0].unrestricted))
        return reading

    def _respells(self, name: str, unrestricted: str) -> bool:
        letters = unrestricted.replace(" ", "")
        # OCR takes a faint `_` or `.` for a space, and then has fewer letters than the name.
        spaced = len(letters) >= len(name) and bool(re.search(r"[^\W_] +[^\W_]", unrestricted))
        return spaced or not set(letters) <= set(self._characters)


def _conclude(letters: list[Letter], bounds: Bounds) -> Reading:
    masks = sum(letter.character == MASK for letter in letters)
    if masks >= max(2, len(letters) / 2) and typical_misfit(letters) < SPOILT:
        return Reading(None, "masked", masks / len(letters))

    def legible(letter: Letter) -> bool:
        whole = not bounds.covered or letter.room >= CUT_MARGIN
        return whole and letter.character != MASK and letter.misfit < (SPOILT if letter.endorsed else STRAINED)

    kept = list(takewhile(legible, letters))
    partial = bounds.covered or len(kept) < len(letters)
    if len(kept) < (MIN_PARTIAL if partial else 1) or typical_misfit(kept) > STRAINED:
        return UNREADABLE
    name = "".join(letter.character for letter in kept)
    return Reading(name, "partial" if partial else "complete", _confidence(kept) * bounds.certainty, bounds.end)


def _confidence(letters: list[Letter]) -> float:
    """Every letter must lead its rivals, and the worst must still fit."""
    fitting = _logistic((STRAINED - max(letter.misfit for letter in letters)) / 0.025)
    return fitting * math.prod(_logistic(letter.lead) for letter in letters)


def _logistic(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2
