"""Draw the VODs of a channel that reads well, and of each kind of troublesome one."""

import random
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from bazaarghost_dagster.demo import drawing, video
from bazaarghost_dagster.demo.runs import Fight, Scene
from sfot.samples import Verdict

Pixels = NDArray[np.uint8]
NAMES = ["Marrowind", "pixel_fox7", "SaltyBiscuit", "Quillon", "xiaoyu88", "Tin.Teapot", "Oddfellow", "Bramblejack"]
# By kind, the verdict that it deserves.
KINDS = {
    "good": Verdict.READS_WELL,
    "a webcam over the name's end": Verdict.NAME_COVERED,
    "streamer mode": Verdict.NAME_COVERED,
    "a widget over the name": Verdict.SAME_NAME,
    "a webcam over the plate": Verdict.NO_PLATES,
    "a webcam over every fourth plate": Verdict.NO_PLATES,
    "another game": Verdict.NO_GAME,
}
# Left, top, right and bottom, as shares of the frame.
_NAME_END, _WHOLE_PLATE = (0.775, 0.6, 1, 1), (0.56, 0.6, 1, 1)


def write_kind(folder: Path, kind: str, seconds: int, *, gap: int = 237, seed: int = 0, **options: Any) -> Path:
    """Fights come about `gap` seconds apart; on real streams the mean is 237."""
    scenes = [] if kind == "another game" else _scenes(seconds, gap, random.Random(seed))
    if kind == "streamer mode":
        scenes = [scene._replace(name=None) for scene in scenes]
    lost = {scene.name for scene in scenes[::4]}

    def draw(name: str | None, *arguments: Any, **keywords: Any) -> Pixels:
        plain: Callable[[str | None], Pixels] = lambda shown: drawing.draw_matchup(shown, *arguments, **keywords)  # noqa: E731
        if kind == "a widget over the name":
            return plain("NewSub")  # a widget in the plate's colours, at its most convincing
        if kind == "a webcam over the name's end":
            return _with_webcam(plain(name), _NAME_END)
        if kind == "a webcam over the plate" or (kind == "a webcam over every fourth plate" and name in lost):
            return _with_webcam(plain(name), _WHOLE_PLATE)
        return plain(name)

    with patch.object(video, "draw_matchup", draw):
        video.write_vod(folder, seconds, scenes, seed=seed, **options)
    return folder


def _scenes(seconds: int, gap: int, dice: random.Random) -> list[Scene]:
    scenes, fight, time = list[Scene](), Fight(2, 1, "streamer"), gap * dice.uniform(0.4, 0.8)
    for name in cycle(dice.sample(NAMES, len(NAMES))):
        if time > seconds - 30:
            break
        scenes.append(Scene(round(time, 1), name, dice.choice(list(drawing.EMBLEMS)), fight))
        fight, time = fight.following(dice.choice(["streamer", "ghost"])), time + gap * dice.uniform(0.8, 1.2)
    return scenes


def _with_webcam(pixels: Pixels, box: tuple[float, ...]) -> Pixels:
    image = Image.fromarray(pixels)
    left, top, right, bottom = (share * side for share, side in zip(box, image.size * 2, strict=True))
    pen = ImageDraw.Draw(image)
    pen.rectangle((left, top, right, bottom), (96, 118, 140))
    pen.circle(((left + right) / 2, (top + bottom) / 2), (bottom - top) / 4, (214, 170, 140))
    return np.array(image)
