"""Emblems that the operator cut from their own footage: the way out when a patch defeats the built-in gate."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from sfot.errors import EmblemsUnreadable, ErrorKind
from sfot.records import Rank
from sfot.vision.geometry import RANKS, SCOUT_STEP, Place
from sfot.vision.picture import Picture, Pixels, Window

CUT_UNITS = 42  # a square inside the emblem, with little of the changing backdrop
CUT_ZOOM = 2
MATCH_ZOOM = 2  # times the scout's resolution
MAX_TEMPLATES = 20


def cut_emblem(picture: Picture, place: Place) -> Pixels:
    """An RGB template."""
    return picture.rgb(place.window(-CUT_UNITS / 2, -CUT_UNITS / 2, CUT_UNITS, CUT_UNITS, zoom=CUT_ZOOM))


class EmblemTemplates:
    """A folder of `RANK.png` or `RANK-anything.png`, each as `cut_emblem` makes it."""

    def __init__(self, folder: str) -> None:
        self._side = CUT_UNITS * MATCH_ZOOM // SCOUT_STEP
        paths = [(rank, path) for rank in RANKS for path in sorted(Path(folder).expanduser().glob(f"{rank}*.png"))]
        if not 0 < len(paths) <= MAX_TEMPLATES:
            message = f"the profile's emblem folder {folder} must hold 1 to {MAX_TEMPLATES} files such as gold.png"
            raise EmblemsUnreadable(ErrorKind.USAGE, message)
        self._templates = [(rank, self._load(path)) for rank, path in paths]

    def _load(self, path: Path) -> cv2.typing.MatLike:
        image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        if image is None:
            raise EmblemsUnreadable(ErrorKind.USAGE, f"the emblem {path} is not an image")
        return cv2.resize(image, (self._side, self._side), interpolation=cv2.INTER_AREA)

    def match(self, picture: Picture, scouted: Window) -> tuple[float, Rank, Place]:
        """The best correlation in the window, with its rank and place."""
        window = replace(
            scouted,
            step=scouted.step / MATCH_ZOOM,
            width=scouted.width * MATCH_ZOOM,
            height=scouted.height * MATCH_ZOOM,
        )
        region, matches = picture.rgb(window), []
        for rank, template in self._templates:
            scores = np.nan_to_num(cv2.matchTemplate(region, template, cv2.TM_CCOEFF_NORMED))
            _, score, _, corner = cv2.minMaxLoc(scores)
            matches.append((score, rank, corner))
        score, rank, corner = max(matches)
        x, y = ((side + self._side / 2) * window.step for side in corner)
        return score, rank, Place(window.left + x, window.top + y, scouted.step / SCOUT_STEP)
