"""Where the name begins and ends, and whether something covers its end."""

from dataclasses import dataclass

import numpy as np

from sfot.vision.geometry import STRIP_LEFT, Place
from sfot.vision.inference import BUILT_IN_WEIGHTS, Numbers, Weights, softmax
from sfot.vision.picture import Picture

SPREAD = 4  # columns either side of a peak that count as the same answer
CLEAR_GAP = 5  # with less plate than this after it, a name may go on under the cover


@dataclass(frozen=True)
class Bounds:
    """In units right of the emblem's centre. When `covered`, `end` is the edge of the cover."""

    start: float
    end: float
    covered: bool
    certainty: float


class BoundsFinder:
    def __init__(self, weights: Weights = BUILT_IN_WEIGHTS) -> None:
        self._network = weights.network("bounds")

    def find(self, picture: Picture, place: Place, covered_from: float | None) -> Bounds:
        """`covered_from` is a known cover's edge, as a share of the frame's width."""
        logits = self._network(picture.planes(place.strip()))
        endings = softmax(logits[1:])
        start, _ = _peak(softmax(logits[0]))
        (end, open_share), (edge, covered_share) = _peak(endings[0]), _peak(endings[1])
        covered = covered_share > open_share
        bounds = Bounds(start, edge if covered else end, covered, max(open_share, covered_share))
        # The picture's own edge is a cover too, but a tight crop is no sign that the name goes on.
        for share, gap in ((covered_from, 0 if covered else CLEAR_GAP), (1, 1)):
            if share is not None and (known := (share * picture.width - place.x) / place.unit) < bounds.end + gap:
                return Bounds(start, known, covered=True, certainty=1)
        return bounds


def _peak(shares: Numbers) -> tuple[float, float]:
    """The position of the likeliest answer, and its probability."""
    top = int(shares.argmax())
    columns = np.arange(max(0, top - SPREAD), min(len(shares), top + SPREAD + 1))
    share = float(shares[columns].sum())
    return STRIP_LEFT + 0.5 + float(columns @ shares[columns]) / (share + 1e-30), share
