"""A clock of our own drawing, with its parts where the game has them. Lengths are the pixels of a 480p frame."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bazaarghost_dagster.demo.drawing import GOLD, HEIGHT, ZOOM, Colour, Pen, Point

PLACE = (130, 244)  # of the hub, in the frame
HUB, SIZE = (50, 57), (94, 114)
LAMP_ORBIT = 21.5
# The centres of the ten boxes, from the hub.
BOXES = [(-15.7, -43), (-11.3, -44.4), (-6.8, -45.4), (-1.7, -45.8), (3.4, -45.9)]
BOXES += [(8.2, -45.7), (13, -44.9), (17.8, -43.9), (22.1, -42.6), (26.4, -40.5)]
BAR_LEFT, BAR_LENGTH = -17, 46

_SLATE, _NIGHT, _IVORY = (62, 58, 72), (30, 24, 26), (226, 206, 190)
_LAMP, _AMBER, _BLUE = (250, 200, 30), (228, 146, 28), (96, 174, 232)


class ClockFace(NamedTuple):
    day: int
    hour: int  # 6 is the fight
    wins: int
    prestige: float = 1  # the share of the bar that is filled


def draw_clock(face: ClockFace) -> Image.Image:
    """RGBA, with `ZOOM` pixels to each of a 480p frame's."""
    image = Image.new("RGBA", (SIZE[0] * ZOOM, SIZE[1] * ZOOM))
    pen = Pen(image)
    pen.box((*_at(-40, -54), *_at(37, 53)), _SLATE, GOLD, radius=18)
    for index, (x, y) in enumerate(BOXES):
        reach, fill = 5.5 if index in (3, 6, 9) else 3.7, _BLUE if index < face.wins else (28, 38, 56)
        pen.box((*_at(x - 2.4, y - reach - 1), *_at(x + 2.4, y + reach + 1)), fill, _NIGHT, radius=1)
    pen.shape(_bar(1), _NIGHT)
    if face.prestige:
        pen.shape(_bar(face.prestige), _AMBER)
    for y, colour in ((-39, _BLUE), (39, _AMBER)):
        pen.disc(_at(-27, y), 8, _NIGHT, GOLD)
        pen.disc(_at(-27, y), 3.5, colour, colour)
    _dial(pen, face)
    return image


def with_clock(frame: NDArray[np.uint8], face: ClockFace) -> NDArray[np.uint8]:
    """A copy of an RGB frame, with the clock in its place."""
    picture, unit = Image.fromarray(frame), len(frame) / HEIGHT
    clock = draw_clock(face).resize((round(SIZE[0] * unit), round(SIZE[1] * unit)), Image.Resampling.BOX)
    picture.paste(clock, (round((PLACE[0] - HUB[0]) * unit), round((PLACE[1] - HUB[1]) * unit)), clock)
    return np.array(picture)


def bar_middle(x: float) -> float:
    """How far below the hub the prestige bar runs at `x`."""
    return 45.2 - (x - 2) ** 2 / 125


def _dial(pen: Pen, face: ClockFace) -> None:
    pen.disc(HUB, 29, GOLD, _NIGHT)
    pen.disc(HUB, 18, _NIGHT, _NIGHT)
    for hour in range(1, 7):
        arc = [_turned(hour - 0.5, x, y) for x, y in ((-5, 19.5), (5, 19.5), (5, 23.5), (-5, 23.5))]
        pen.shape(arc, _AMBER if hour <= face.hour else _NIGHT)
    hand = [(0, 33), (6.5, 20), (1.6, 13), (1.6, -6), (3.2, -10), (0, -14)]
    outline = hand + [(-x, y) for x, y in reversed(hand)]
    pen.shape([_turned(face.hour, x, y) for x, y in outline], _IVORY)
    for hour in range(1, 6):
        lamp: Colour = _LAMP if hour <= face.hour else _NIGHT
        pen.disc(_turned(hour, 0, LAMP_ORBIT), 4.6, lamp, _NIGHT)
    pen.disc(HUB, 4, GOLD, _IVORY)
    pen.disc(_at(0, -LAMP_ORBIT), 9, _IVORY, GOLD)
    pen.text(_at(0, 4.4 - LAMP_ORBIT), str(face.day), 12, _NIGHT)


def _bar(share: float) -> list[Point]:
    along = [BAR_LEFT + BAR_LENGTH * share * step / 8 for step in range(9)]
    return [_at(x, bar_middle(x) - 4) for x in along] + [_at(x, bar_middle(x) + 4) for x in reversed(along)]


def _at(x: float, y: float) -> Point:
    return HUB[0] + x, HUB[1] + y


def _turned(hour: float, across: float, out: float) -> Point:
    sine, cosine = math.sin(hour * math.pi / 3), math.cos(hour * math.pi / 3)
    return _at(across * cosine + out * sine, across * sine - out * cosine)
