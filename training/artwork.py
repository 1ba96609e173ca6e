"""The operator's footage, and the pieces drawn from it: backgrounds, emblems and things that resemble emblems."""

import random
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from bazaarghost_dagster.demo.drawing import EMBLEMS
from sfot.vision.picture import Pixels
from sfot.vision.typeface import find_font

Colour = tuple[int, int, int]
HELD_OUT_EVERY = 4


@cache
def font(size: float, face: str = "NotoSerif-Bold") -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(find_font(None).with_name(f"{face}.ttf"), size, layout_engine=ImageFont.Layout.BASIC)


def any_colour(rng: random.Random, low: int = 0, high: int = 255) -> Colour:
    return rng.randint(low, high), rng.randint(low, high), rng.randint(low, high)


def near(colour: Colour, rng: random.Random, spread: int) -> Colour:
    shift = rng.randint(-spread, spread)
    red, green, blue = (min(255, max(0, part + shift + rng.randint(-spread, spread) // 2)) for part in colour)
    return red, green, blue


class Artwork:
    """Every fourth gameplay still is held out of training, and is all that `held_out=True` gives."""

    def __init__(self, footage: Path, *, held_out: bool) -> None:
        paths = sorted((footage / "gameplay").iterdir())
        chosen = [path for index, path in enumerate(paths, 1) if (index % HELD_OUT_EVERY == 0) == held_out]
        self.stills = [np.array(Image.open(path).convert("RGB").resize((1280, 720))) for path in chosen]
        self._emblems = {path.stem: Image.open(path).convert("RGBA") for path in (footage / "emblems").glob("*.png")}

    def scenery(self, width: int, height: int, rng: random.Random, zoom: float | None = None) -> Pixels:
        """Part of a still, by default enlarged as a backdrop would be."""
        zoom = max(zoom or rng.uniform(1, 5), width / 1280, height / 720)
        across, down = max(1, int(width / zoom)), max(1, int(height / zoom))
        x, y = rng.randint(0, 1280 - across), rng.randint(0, 720 - down)
        return np.asarray(cv2.resize(rng.choice(self.stills)[y : y + down, x : x + across], (width, height)), np.uint8)

    def backdrop(self, width: int, height: int, rng: random.Random) -> Pixels:
        """Scenery in any colours, or a smooth wash: we do not know what lies around a real plate."""
        if rng.random() < 0.2:
            base, spread = any_colour(rng, 0, rng.choice([70, 150, 255])), rng.choice([0, 15, 60])
            wash = np.array([[near(base, rng, spread) for _ in range(6)] for _ in range(3)], np.uint8)
            return np.asarray(cv2.resize(wash, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)
        picture = self.scenery(width, height, rng)
        mixing = np.eye(3)[rng.sample(range(3), 3) if rng.random() < 0.3 else [0, 1, 2]] * rng.uniform(0.4, 1.2)
        return np.asarray(cv2.transform(picture, mixing), np.uint8)

    def emblem(self, rank: str, *, old: bool) -> Image.Image:
        return self._emblems[f"{rank}-before-2025-08" if old else rank]

    def varied_emblem(self, rank: str, rng: random.Random) -> Image.Image:
        """A real emblem of either era, or a plain shield in its colours, so that a retouched emblem is still found."""
        kind = rng.random()
        if kind < 0.14:
            return _shield(rank, rng)
        emblem = self.emblem(rank, old=kind < 0.5).copy()
        if kind < 0.36:  # the old emblems were cut out as rectangles, with their surroundings
            outline = self.emblem(rank, old=False).getchannel("A").resize(emblem.size)
            emblem.putalpha(outline.filter(ImageFilter.MaxFilter(3)))
        if rng.random() < (0.3 if rank == "legend" else 0.03):  # a number or a glint over the gem
            centre, face = (emblem.width / 2, emblem.height * rng.uniform(0.5, 0.7)), font(emblem.height // 4)
            ImageDraw.Draw(emblem).text(centre, str(rng.randint(1, 3000)), "white", face, "mm", stroke_fill="black")
        return emblem

    def false_emblem(self, rng: random.Random) -> Image.Image:
        """What stands left of a tooltip's title: a card, a portrait, a gem or a cooldown dial."""
        size = (rng.randint(60, 96), rng.randint(70, 90))
        content = self.scenery(*size, rng, rng.uniform(0.5, 1.6)) if rng.random() < 0.7 else self.backdrop(*size, rng)
        badge, mask = Image.fromarray(content), Image.new("L", size)
        box, radius = (0, 0, size[0] - 1, size[1] - 1), rng.choice([0, 8, 20, 30])
        pen = ImageDraw.Draw(badge)
        if rng.random() < 0.6:
            fill = any_colour(rng, 0, rng.choice([60, 200])) if rng.random() < 0.35 else None
            edge = rng.choice([any_colour(rng, 60), near(rng.choice(list(EMBLEMS.values())).border, rng, 30)])
            pen.rounded_rectangle(box, radius, fill, edge, rng.randint(2, 7))
        if rng.random() < 0.25:
            pen.text((size[0] / 2, size[1] / 2), f"{rng.randint(1, 12)}.0", "white", font(30, "NotoSans-Bold"), "mm")
        ImageDraw.Draw(mask).rounded_rectangle(box, radius, 255)
        badge.putalpha(mask)
        return badge


def _shield(rank: str, rng: random.Random) -> Image.Image:
    image = Image.new("RGBA", (110, 110))
    pen = ImageDraw.Draw(image)
    trim, border, field, gem = (near(colour, rng, 14) for colour in EMBLEMS[rank])
    side, shoulder, hip = rng.uniform(40, 48), rng.uniform(36, 50), rng.uniform(22, 36)
    half = [(0, -54), (20, -shoulder), (side + rng.uniform(0, 7), -shoulder), (side, -16), (side, hip), (0, 54)]
    outline = half + [(-x, y) for x, y in reversed(half)]
    for scale, colour in ((1, trim), (rng.uniform(0.8, 0.92), border), (rng.uniform(0.62, 0.76), field)):
        pen.polygon([(55 + x * scale, 55 + y * scale) for x, y in outline], colour)
    centre, reach = rng.uniform(55, 62), rng.uniform(22, 30)
    for size, colour, edge in ((reach, border, None), (reach * 0.76, gem, rng.choice([field, None]))):
        pen.regular_polygon((55, centre, size), 4, 45, colour, edge, 2)
    return image
