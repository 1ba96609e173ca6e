"""Fits the typeface to a name's pixels, starting from what the OCR engines read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sfot.vision.alignment import NameImage, align
from sfot.vision.glyphs import ZOOM, Alphabet, Look
from sfot.vision.inference import Numbers
from sfot.vision.lattice import spell

TRUST = 1.5  # what an engine's word is worth, in the lattice's scores
GOOD_FIT = 0.045  # typical misfit; real plates have about 0.01
LETTER_WIDTH = 10 * ZOOM


@dataclass(frozen=True)
class Letter:
    character: str
    room: float  # units between its end and the end of the image
    misfit: float  # squared error around it, as a share of a typical letter's ink
    lead: float  # over the best string that differs here, in multiples of the noise
    endorsed: bool  # by an OCR engine


def fit_name(image: NameImage, alphabet: Alphabet, opinions: Sequence[str]) -> list[Letter]:
    """A misreading can spoil the alignment, so a poor fit is tried again from other starting points."""
    spelt = [alphabet.spell(opinion) for opinion in opinions]
    fits = []
    for seed in [*spelt, None]:
        if seed is None:
            seed = spell(alphabet.glyphs(Look()), image.line(), [], 0).letters
        if seed and (letters := _fit_from(seed, image, alphabet, spelt)):
            fits.append(letters)
            if typical_misfit(letters) < GOOD_FIT:
                break
    return min(fits, key=typical_misfit, default=[])


def fit_without_ocr(image: NameImage, alphabet: Alphabet, expected: str) -> list[Letter]:
    """`expected` only aligns the image; it lends its letters no weight."""
    return _fit_from(alphabet.spell(expected), image, alphabet, [])


def typical_misfit(letters: Sequence[Letter]) -> float:
    return sorted(letter.misfit for letter in letters)[(len(letters) - 1) // 2]


def _fit_from(seed: list[int], image: NameImage, alphabet: Alphabet, opinions: list[list[int]]) -> list[Letter]:
    line, look = align(image, alphabet, seed)
    glyphs = alphabet.glyphs(look)
    spelling = spell(glyphs, line, opinions, TRUST, cut_off=image.covered)
    if not spelling.letters:
        return []
    ends = (spelling.pens + glyphs.advances[spelling.letters]).tolist()
    misfits = _misfits(line, glyphs.draw(spelling.letters, spelling.pens, line.shape[1]), ends, image.covered)
    characters = [alphabet.characters[letter] for letter in spelling.letters]
    rooms = [(line.shape[1] - end) / ZOOM for end in ends]
    # Engines err on the same letters as the pixels blur, so their word counts for less here than in choosing.
    margins = np.array(spelling.margins) - np.array(spelling.endorsements) * TRUST / 2
    # Blur makes neighbouring pixels err together.
    noise = (0.15 + 4 * np.array(misfits)) * max(1, look.blur / Look().blur) ** 1.5
    return list(map(Letter, characters, rooms, misfits, (margins / noise).tolist(), map(bool, spelling.endorsements)))


def _misfits(line: Numbers, drawn: Numbers, ends: list[int], covered: bool) -> list[float]:
    errors, typical = np.square(line - drawn).sum(0), float(np.square(drawn).sum(0).mean()) + 1e-6
    edges = [0, *ends[:-1], ends[-1] if covered else len(errors)]
    return [
        float(errors[left:right].sum()) / (typical * max(right - left, LETTER_WIDTH)) for left, right in pairwise(edges)
    ]
