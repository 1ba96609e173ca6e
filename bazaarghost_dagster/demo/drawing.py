"""Pictures for the demo and the tests: our own drawing, with the game's plate geometry, typeface and emblem colours."""

import colorsys
import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from bazaarghost_dagster.base.errors import MissingDependency
from sfot.cards.art import ART_HEIGHT, ART_WIDTHS, SLOT
from sfot.cards.records import SLOTS, Placed
from sfot.cards.rows import HUB_Y, LOWER, SLOT_WIDTH, UPPER
from sfot.errors import SfotError
from sfot.vision.geometry import BASELINE, FONT_SIZE, TRACKING
from sfot.vision.typeface import find_font

Colour = tuple[int, int, int]
Point = tuple[float, float]

# Scenes are laid out in the pixels of a 480p frame, and drawn larger for smooth edges.
WIDTH, HEIGHT, ZOOM = 853, 480, 3
CREAM, GOLD, PLATE = (246, 218, 192), (150, 116, 52), (42, 20, 12)
WARES = ["Brass Lantern", "Silk Kite", "Spice Jar", "Tide Compass", "Paper Tiger", "Glass Dagger"]


class EmblemColours(NamedTuple):
    trim: Colour
    border: Colour
    field: Colour
    gem: Colour


EMBLEMS = {
    "bronze": EmblemColours((150, 98, 78), (158, 104, 84), (112, 60, 46), (150, 88, 38)),
    "silver": EmblemColours((132, 118, 116), (168, 160, 160), (102, 54, 52), (146, 148, 172)),
    "gold": EmblemColours((70, 140, 158), (164, 138, 58), (52, 58, 92), (186, 150, 48)),
    "diamond": EmblemColours((64, 176, 226), (164, 178, 186), (38, 60, 102), (98, 168, 222)),
    "legend": EmblemColours((138, 22, 44), (190, 140, 50), (92, 16, 24), (232, 140, 44)),
}


def draw_gameplay(seed: int, size: tuple[int, int] = (1280, 720)) -> NDArray[np.uint8]:
    """A board of cards in RGB, sometimes with a tooltip that a scanner must not take for a nameplate."""
    rng = random.Random(seed)
    hue = rng.random()
    scene = _backdrop(hue, rng)
    pen = Pen(scene)
    _mat(pen)
    for top in (132, 246):
        left = 166
        while (width := rng.choice([48, 48, 100, 152])) + left < 694:
            card = rng.random()
            pen.box((left, top, left + width, top + 102), tint(card, 0.55, 0.5), tint(card, 0.3, 0.85), radius=7)
            pen.shape(_diamond((left + width / 2, top + 54), 17), tint(card + 0.1, 0.45, 0.9))
            pen.text((left + width / 2, top + 19), str(rng.randint(2, 60)), 12)
            left += width + 5
    _fighters(pen, rng)
    if rng.random() < 0.4:
        x, y = rng.randint(420, 640), rng.randint(200, 370)
        pen.box((x, y, x + 190, y + 84), PLATE, GOLD, radius=6)
        pen.text((x + 95, y + 30), rng.choice(WARES), 20)
        pen.text((x + 95, y + 60), f"Sells for {rng.randint(2, 9)} gold", 12)
    return _finish(scene, size)


def draw_fight(
    rows: Sequence[Sequence[tuple[Placed, Image.Image]]], seed: int, size: tuple[int, int] = (1280, 720)
) -> NDArray[np.uint8]:
    """The ghost's row and the streamer's in RGB, where the game has them. Each card comes with its art."""
    rng = random.Random(seed)
    scene = _backdrop(rng.random(), rng)
    pen = Pen(scene)
    _mat(pen)
    _fighters(pen, rng)
    for below_hub, row in zip((UPPER, LOWER), rows, strict=True):
        for place, art in row:
            x, y = WIDTH / 2 + (place.slot + (place.size - SLOTS) / 2) * SLOT_WIDTH, HUB_Y + below_hub
            half = place.size * SLOT_WIDTH / 2 - 0.7
            pen.box((x - half, y - 50.5, x + half, y + 50.5), (230, 190, 90), PLATE, radius=4)
            width, height = (round(side * SLOT_WIDTH / SLOT * ZOOM) for side in (ART_WIDTHS[place.size], ART_HEIGHT))
            scene.paste(art.resize((width, height)), (round(x * ZOOM - width / 2), round(y * ZOOM - height / 2)))
    return _finish(scene, size)


def draw_matchup(
    name: str | None, rank: str, seed: int, size: tuple[int, int] = (1280, 720), *, tracking: float = TRACKING
) -> NDArray[np.uint8]:
    """The screen before a fight in RGB, with the opponent's plate at lower right. A name of None is masked."""
    rng = random.Random(seed)
    hue = rng.random()
    scene = _backdrop(hue, rng)
    pen = Pen(scene)
    pen.shape([(470, 0), (WIDTH, 0), (WIDTH, HEIGHT), (383, HEIGHT)], tint(hue + 0.45, 0.5, 0.36), GOLD)
    pen.text((426, 240), "VS", 64)
    for share, shift in ((0.24, 0.0), (0.76, 0.45)):
        _portrait(pen, (WIDTH * share, 200), 104, hue + shift)
    _plate(pen, (WIDTH * 0.24, HEIGHT * 0.785), "You", EMBLEMS["silver"], tracking)
    _plate(pen, (WIDTH * 0.76, HEIGHT * 0.785), name or "******", EMBLEMS[rank], tracking)
    return _finish(scene, size)


def name_width(name: str, tracking: float = TRACKING) -> float:
    """In the pixels of a 480p frame. Letter by letter, as the game neither kerns nor joins them."""
    finely = _font(FONT_SIZE * 10)  # hinting rounds advances to whole pixels
    return sum(finely.getlength(letter) / 10 + tracking for letter in name)


class Pen:
    def __init__(self, image: Image.Image) -> None:
        self._draw = ImageDraw.Draw(image)

    def box(self, box: tuple[float, float, float, float], fill: Colour, edge: Colour, *, radius: float) -> None:
        self._draw.rounded_rectangle([side * ZOOM for side in box], radius * ZOOM, fill, edge, ZOOM)

    def shape(self, points: list[Point], fill: Colour, edge: Colour | None = None) -> None:
        self._draw.polygon([(x * ZOOM, y * ZOOM) for x, y in points], fill, edge, ZOOM)

    def disc(self, centre: Point, radius: float, fill: Colour, edge: Colour) -> None:
        x, y = centre
        self.box((x - radius, y - radius, x + radius, y + radius), fill, edge, radius=radius)

    def text(self, baseline_centre: Point, text: str, size: int, colour: Colour = CREAM) -> None:
        x, y = baseline_centre
        self._draw.text((x * ZOOM, y * ZOOM), text, colour, _font(size * ZOOM), anchor="ms")

    def name(self, baseline_start: Point, name: str, tracking: float) -> None:
        x, y = baseline_start
        for index, letter in enumerate(name):
            left = x + name_width(name[:index], tracking)
            self._draw.text((left * ZOOM, y * ZOOM), letter, CREAM, _font(FONT_SIZE * ZOOM), anchor="ls")


@cache
def _font(size: float) -> ImageFont.FreeTypeFont:
    try:
        path: Path = find_font(None)
    except SfotError as error:
        raise MissingDependency(str(error)) from error
    return ImageFont.truetype(path, size)


def tint(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return round(red * 255), round(green * 255), round(blue * 255)


def _diamond(centre: Point, reach: float) -> list[Point]:
    x, y = centre
    return [(x, y - reach), (x + reach, y), (x, y + reach), (x - reach, y)]


def _backdrop(hue: float, rng: random.Random) -> Image.Image:
    glow = Image.new("RGB", (64, 36), tint(hue, 0.55, 0.28))
    for _ in range(14):
        centre, colour = (rng.uniform(0, 64), rng.uniform(0, 36)), tint(hue + rng.uniform(-0.1, 0.1), 0.6, 0.5)
        ImageDraw.Draw(glow).circle(centre, rng.uniform(3, 9), colour)
    return glow.filter(ImageFilter.GaussianBlur(4)).resize((WIDTH * ZOOM, HEIGHT * ZOOM), Image.Resampling.BILINEAR)


def _mat(pen: Pen) -> None:
    pen.box((150, 118, 703, 362), tint(0.08, 0.5, 0.42), GOLD, radius=16)


def _fighters(pen: Pen, rng: random.Random) -> None:
    for y, bar in ((62, 104), (424, 370)):
        pen.box((220, bar, 633, bar + 7), (74, 168, 78), (30, 70, 34), radius=3)
        _portrait(pen, (426, y), 34, rng.random())


def _portrait(pen: Pen, centre: Point, radius: float, hue: float) -> None:
    """A little ghost in a round frame."""
    x, y = centre
    pen.disc(centre, radius, tint(hue, 0.6, 0.22), GOLD)
    half, sheet = radius * 0.48, tint(hue, 0.16, 0.92)
    pen.box((x - half, y - 1.3 * half, x + half, y + 0.7 * half), sheet, sheet, radius=half)
    hem = [(x + half * (1 - step / 3), y + half * (0.95 if step % 2 else 1.25)) for step in range(7)]
    pen.shape([(x - half, y - 0.3 * half), (x + half, y - 0.3 * half), *hem], sheet)
    for eye in (x - 0.36 * half, x + 0.36 * half):
        pen.box((eye - 0.13 * half, y - 0.55 * half, eye + 0.13 * half, y - 0.15 * half), PLATE, PLATE, radius=half / 8)


def _plate(pen: Pen, centre: Point, name: str, colours: EmblemColours, tracking: float) -> None:
    x, y = centre
    half = name_width(name, tracking) / 2
    left, right, top, bottom = x - half - 39, x + half + 26, y - 19.5, y + 19.5
    end = [(right - 8, top), (right, top + 10), (right, bottom - 10), (right - 8, bottom)]
    pen.shape([(left, top), *end, (left, bottom)], PLATE, (122, 94, 40))
    pen.name((x - half, y + BASELINE), name, tracking)
    for scale, colour in ((1.0, colours.trim), (0.84, colours.border), (0.68, colours.field)):
        shield = [(0, -27), (10, -21), (25, -22), (22, -8), (22, 15), (0, 27), (-22, 15), (-22, -8), (-25, -22)]
        pen.shape([(left + dx * scale, y + dy * scale) for dx, dy in [*shield, (-10, -21)]], colour)
    pen.shape(_diamond((left, y + 2), 13), colours.border)
    pen.shape(_diamond((left, y + 2), 10), colours.gem, colours.field)


def _finish(scene: Image.Image, size: tuple[int, int]) -> NDArray[np.uint8]:
    return np.array(scene.resize(size, Image.Resampling.BOX))
