"""Emblems that the operator cut from their own footage: the way out when a patch defeats the built-in gate."""

import base64
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from sfot.errors import EmblemsUnreadable, ErrorKind
from sfot.profiles import MAX_TEMPLATES
from sfot.records import Rank
from sfot.vision.geometry import RANKS, SCOUT_STEP, Place
from sfot.vision.picture import Picture, Pixels, Window

CUT_UNITS = 42  # a square inside the emblem, with little of the changing backdrop
CUT_ZOOM = 2
MATCH_ZOOM = 2  # times the scout's resolution
MATCH_SIDE = CUT_UNITS * MATCH_ZOOM // SCOUT_STEP
SAME_COLOURS = 0.025


def cut_emblem(picture: Picture, place: Place) -> Pixels:
    """An RGB template."""
    return picture.rgb(place.window(-CUT_UNITS / 2, -CUT_UNITS / 2, CUT_UNITS, CUT_UNITS, zoom=CUT_ZOOM))


def as_text(emblem: Pixels) -> str:
    """For a profile's `templates`: no larger than it is matched at."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 92, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return base64.b64encode(cv2.imencode(".jpg", _shrunk(emblem)[:, :, ::-1], options)[1].tobytes()).decode()


def read_folder(folder: str) -> dict[str, Pixels]:
    """It holds `RANK.png` or `RANK-anything.png`, each as `cut_emblem` makes it."""
    paths = [path for rank in RANKS for path in sorted(Path(folder).expanduser().glob(f"{rank}*.png"))]
    if not 0 < len(paths) <= MAX_TEMPLATES:
        message = f"the profile's emblem folder {folder} must hold 1 to {MAX_TEMPLATES} files such as gold.png"
        raise EmblemsUnreadable(ErrorKind.USAGE, message)
    return {path.stem: _checked(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), path) for path in paths}


def templates_of(folder: str | None, *texts: tuple[str, str]) -> "EmblemTemplates | None":
    """Takes a profile's `emblems`, and the items of its `templates`."""
    emblems = [*(read_folder(folder).items() if folder else ()), *((name, _decode(name, text)) for name, text in texts)]
    return EmblemTemplates(emblems) if emblems else None


def _decode(name: str, text: str) -> Pixels:
    image = None
    with suppress(ValueError, cv2.error):
        image = cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_COLOR_RGB)
    return _checked(image, name)


def _checked(image: cv2.typing.MatLike | None, name: object) -> Pixels:
    if image is None:
        raise EmblemsUnreadable(ErrorKind.USAGE, f"the emblem {name} is not an image")
    return np.asarray(image, np.uint8)


def _shrunk(emblem: Pixels) -> cv2.typing.MatLike:
    return cv2.resize(emblem, (MATCH_SIDE, MATCH_SIDE), interpolation=cv2.INTER_AREA)


class EmblemTemplates:
    def __init__(self, emblems: Iterable[tuple[str, Pixels]]) -> None:
        """Each name begins with a rank."""
        self._templates = [(rank, _shrunk(image)) for name, image in emblems for rank in RANKS if name.startswith(rank)]

    def match(self, picture: Picture, scouted: Window) -> tuple[float, Rank | None, Place]:
        """The best correlation in the window, with its rank and place.

        An emblem of a rank that has no template may match another's by its shape. Its colours tell, and it has no rank.
        """
        window = replace(
            scouted,
            step=scouted.step / MATCH_ZOOM,
            width=scouted.width * MATCH_ZOOM,
            height=scouted.height * MATCH_ZOOM,
        )
        region, matches = picture.rgb(window), []
        for rank, template in self._templates:
            scores = np.nan_to_num(cv2.matchTemplate(region, template, cv2.TM_CCOEFF_NORMED))
            _, score, _, (left, top) = cv2.minMaxLoc(scores)
            seen = region[top : top + MATCH_SIDE, left : left + MATCH_SIDE]
            matches.append((score, _are_alike_in_colour(seen, template), rank, (left, top)))
        score, _, _, corner = max(matches)
        ranks = [
            rank for _, is_alike, rank, at in sorted(matches) if is_alike and math.dist(at, corner) < MATCH_SIDE / 4
        ]
        x, y = ((side + MATCH_SIDE / 2) * window.step for side in corner)
        return score, ranks[-1] if ranks else None, Place(window.left + x, window.top + y, scouted.step / SCOUT_STEP)


def _are_alike_in_colour(one: cv2.typing.MatLike, other: cv2.typing.MatLike) -> bool:
    """By the colours' shares in a few patches of the middle, which neither a fade nor the backdrop changes much."""
    middle = slice(MATCH_SIDE // 7, -(MATCH_SIDE // 7))
    patches = [cv2.resize(each[middle, middle], (3, 3), interpolation=cv2.INTER_AREA) + 1.0 for each in (one, other)]
    first, second = (each / each.sum(axis=2, keepdims=True) for each in patches)
    return bool(np.abs(first - second).mean() < SAME_COLOURS)
