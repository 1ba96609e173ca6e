"""Finds the string whose drawing comes closest to a line's pixels, and how far behind the runner-up is.

Scores are reductions of squared error, in square units of ink. The step from `l` to `I` is about 4.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from sfot.vision.glyphs import NEIGHBOURLY, ZOOM, Glyphs
from sfot.vision.inference import Numbers

TIGHTEST, LOOSEST = -3 * ZOOM, 2 * ZOOM  # kerning, in columns; a wider gap costs no more than the loosest
SPACING_COST = 0.35 / ZOOM**2
MIN_GAIN_SHARE = 0.3
MAX_CANDIDATES = 320
SAME_PLACE = 2 * ZOOM
IMPOSSIBLE = np.float32(-1e6)
_KERNING_COSTS = SPACING_COST * np.arange(LOOSEST, TIGHTEST - 1, -1, dtype=np.float32) ** 2


@dataclass(frozen=True)
class Spelling:
    letters: list[int]
    pens: list[int]
    margins: list[float]  # for each letter, the lead over the best string that differs there
    endorsements: list[int]


def place_letters(glyphs: Glyphs, line: Numbers, letters: list[int]) -> list[int]:
    """The best pen positions for a given string."""
    return _best_pens(glyphs, letters, glyphs.gains(line, letters))


def _best_pens(glyphs: Glyphs, letters: list[int], gains: Numbers) -> list[int]:
    """`gains` has a row for each letter. Letters past the line's end pile up on its last column, at no gain."""
    width, lead = gains.shape[1], int(glyphs.advances.max()) + LOOSEST
    totals = np.full((len(letters), lead + width - TIGHTEST), IMPOSSIBLE)
    totals[0, lead:TIGHTEST] = gains[0]
    # shifted[letter, k, pen] is that letter's total at column pen + k - lead.
    shifted = np.lib.stride_tricks.sliding_window_view(totals, width, 1)
    reaches = (lead - LOOSEST - glyphs.advances[letters]).tolist()
    for index, first in enumerate(reaches[:-1]):
        kerned = (shifted[index, first : first + len(_KERNING_COSTS)] - _KERNING_COSTS[:, None]).max(0)
        after_gap = np.maximum.accumulate(shifted[index, first]) - _KERNING_COSTS[0]
        totals[index + 1, lead:TIGHTEST] = np.maximum(kerned, after_gap) + gains[index + 1]
        totals[index + 1, TIGHTEST - 1] = totals[index].max()
    pens = [int(totals[-1].argmax()) - lead]
    for index in reversed(range(len(letters) - 1)):
        options = totals[index].copy()
        if pens[-1] < width - 1:
            options = options[: pens[-1] + reaches[index] + len(_KERNING_COSTS)]
            options[-len(_KERNING_COSTS) :] += _KERNING_COSTS[0] - _KERNING_COSTS
        pens.append(max(0, int(options.argmax()) - lead))
    return pens[::-1]


def spell(
    glyphs: Glyphs, line: Numbers, opinions: Sequence[list[int]], trust: float, *, cut_off: bool = False
) -> Spelling:
    """Each OCR engine's opinion lends `trust` to its letters, where they fit best.

    On a line that is `cut_off` a letter may run past the end, so that half an `h` is not taken for an `l`.
    """
    gains = glyphs.gains(line, slice(None))
    energies = glyphs.energies[:, None] + 1e-6
    if cut_off:
        hidden = glyphs.hidden_energies(line.shape[1])
        gains, energies = gains + hidden, np.maximum(energies - hidden, 1)
    peaks = gains == cv2.dilate(gains, np.ones((1, 2 * ZOOM + 1), np.uint8))
    shares = np.where(peaks, gains / np.maximum(energies, _ink_under(glyphs, line)), 0)
    gains -= trust / 2
    endorsements = np.zeros(gains.shape, int)
    for letters in filter(None, opinions):
        for letter, pen in zip(letters, _best_pens(glyphs, letters, gains[letters]), strict=True):
            nearby = letter, slice(max(0, pen - ZOOM), pen + ZOOM + 1)
            gains[nearby] += trust
            endorsements[nearby] += 1
            shares[letter, pen] = np.inf
    floor = max(MIN_GAIN_SHARE, np.partition(shares.ravel(), -MAX_CANDIDATES)[-MAX_CANDIDATES])
    pens, candidates = np.nonzero(floor <= shares.T)
    if not len(pens):
        return Spelling([], [], [], [])

    own, links = gains[candidates, pens], _links(glyphs, candidates, pens)
    ending, before = _chain(own, links)
    starting = _chain(own[::-1], links.T[::-1, ::-1])[0][::-1]
    through = ending + starting - own
    path = [int(ending.argmax())]
    while before[path[-1]] >= 0:
        path.append(before[path[-1]])
    path.reverse()

    distances = np.abs(pens[:, None] - pens[path])
    rivals = ~((candidates[:, None] == candidates[path]) & (distances <= SAME_PLACE)).any(1)
    nearest = (pens[:, None] + SAME_PLACE >= pens[path]).sum(1).clip(1) - 1
    margins = [
        float(min(own[node], ending.max() - through[rivals & (nearest == index)].max(initial=IMPOSSIBLE)))
        for index, node in enumerate(path)
    ]
    return Spelling(
        candidates[path].tolist(), pens[path].tolist(), margins, endorsements[candidates[path], pens[path]].tolist()
    )


def _ink_under(glyphs: Glyphs, line: Numbers) -> Numbers:
    """The most that each glyph could gain at each pen position."""
    running, pens = np.append(0, np.square(line).sum(0).cumsum() / ZOOM), np.arange(line.shape[1])
    return np.asarray(running[np.minimum(pens + glyphs.advances[:, None], len(pens))] - running[pens], np.float32)


def _links(glyphs: Glyphs, candidates: NDArray[np.intp], pens: NDArray[np.intp]) -> Numbers:
    """What it costs for the row's candidate to follow the column's."""
    distances = pens[:, None] - pens
    kerns = distances - glyphs.advances[candidates]
    links = np.where((kerns >= TIGHTEST) & (distances > 0), -SPACING_COST * np.minimum(kerns, LOOSEST) ** 2, IMPOSSIBLE)
    right, left = np.nonzero((kerns >= TIGHTEST) & (kerns <= NEIGHBOURLY))
    links[right, left] -= glyphs.overlaps[kerns[right, left] + NEIGHBOURLY, candidates[left], candidates[right]]
    return np.asarray(links, np.float32)


def _chain(own: Numbers, links: Numbers) -> tuple[Numbers, list[int]]:
    """The best total of a string that ends in each candidate, and the candidate before it (-1 for none)."""
    totals, before = own.copy(), [-1] * len(own)
    for node in range(1, len(own)):
        options = totals[:node] + links[node, :node]
        best = int(options.argmax())
        if options[best] > 0:
            totals[node] += options[best]
            before[node] = best
    return totals, before
