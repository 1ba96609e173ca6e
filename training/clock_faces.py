"""Clocks in any state, pieced together from the footage's parts so that no two look alike.

The dial is six sectors, each from any part that has its lamp and the hand in the right state, turned into place.
"""

import random
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from bazaarghost_dagster.demo.clock import BAR_LEFT, BAR_LENGTH, BOXES, LAMP_ORBIT, ClockFace, bar_middle, draw_clock
from sfot.vision.picture import Pixels
from training.artwork import any_colour, font, near

ZOOM, HUB, SIZE = 3, (151, 171), (280, 340)  # of the parts
# What each part shows: the day (None where it was wiped), the hour and the wins.
PARTS = {
    "hour-0": (None, 0, 1),
    "hour-1": (None, 1, 3),
    "hour-2": (None, 2, 9),
    "hour-3": (None, 3, 0),
    "hour-4": (None, 4, 5),
    "hour-5": (None, 5, 5),
    "hour-6": (None, 6, 5),
    "wins-0": (1, 6, 0),
    "wins-4": (7, 3, 4),
    "wins-7": (12, 2, 9),
    "wins-10": (12, 6, 10),
}
ORNAMENTED = "hour-5"  # the stash's frame lies over its boxes
FULL_BARS = ("hour-0", "wins-0")
DIGIT_FACES = ("NotoSans-Bold", "NotoSansDisplay-Bold")

_Y, _X = (np.mgrid[: SIZE[1], : SIZE[0]] - np.array(HUB[::-1])[:, None, None]) / ZOOM
_DIAL = np.hypot(_X, _Y) < 33.5
_SECTOR = np.round(np.arctan2(_X, -_Y) / (np.pi / 3)).astype(int) % 6
_TO_BOXES = np.array([np.hypot(_X - x, _Y - y) for x, y in BOXES])
_BOX = np.where(_TO_BOXES.min(0) < 7.5, _TO_BOXES.argmin(0), -1)
_CUP, _CROWN = np.hypot(_X + 27, _Y + 39) < 10, np.hypot(_X + 27, _Y - 39) < 10
_BAR = (np.abs(_Y - bar_middle(_X)) < 4.2) & (np.abs(_X - _Y * 0.1 - 1) < 24) & ~_CROWN
_MEDALLION = np.hypot(_X, _Y + LAMP_ORBIT) < 7
WIDGET = ((np.hypot(_X, _Y) < 43) & (_X < 38)) | (_TO_BOXES.min(0) < 8) | _CUP | _CROWN
WIDGET |= cv2.dilate(_BAR.astype(np.uint8), np.ones((11, 11), np.uint8)) > 0


def _sector_state(sector: int, hour: int) -> tuple[bool, ...]:
    """Whether it is the day's, lit before and after its lamp, and under the hand's tip or its tail."""
    return sector == 0, (sector or 6) <= hour, sector < hour, sector == hour % 6, sector == (hour + 3) % 6


class ClockFaces:
    def __init__(self, footage: Path) -> None:
        self._parts = {name: np.array(Image.open(footage / f"clock/{name}.png").convert("RGB")) for name in PARTS}
        self._digits = [255 - np.array(Image.open(footage / f"clock/digit-{digit}.png")) for digit in range(10)]
        self._sectors: dict[tuple[int, int], list[tuple[int | None, Pixels]]] = {}
        for name, (day, shown, _) in PARTS.items():
            for turn in range(6):
                turned = cv2.warpAffine(self._parts[name], cv2.getRotationMatrix2D(HUB, -60 * turn, 1), SIZE)
                for sector, hour in np.ndindex(6, 7):
                    if _sector_state(sector, hour) == _sector_state((sector - turn) % 6, shown):
                        self._sectors.setdefault((sector, hour), []).append((None if sector else day, turned))
        self._sector_masks = [(_DIAL & (sector == _SECTOR)).astype(np.uint8) for sector in range(6)]

    def draw(self, face: ClockFace, rng: random.Random) -> Pixels:
        """RGBA. A day past 20 stands for whatever else a medallion might show."""
        if rng.random() < 0.12:
            return np.array(draw_clock(face).crop((-1, 0, SIZE[0] - 1, SIZE[1])))
        image = self._parts[rng.choice(list(PARTS))].copy()
        self._dial(image, face, rng)
        self._boxes(image, face.wins, rng)
        self._bar(image, face.prestige, rng)
        _paste(image, self._parts[rng.choice(list(PARTS))], _CUP)
        opaque = WIDGET if rng.random() < 0.55 else np.ones_like(WIDGET)
        return np.dstack([_lettered(image, face, rng), opaque.astype(np.uint8) * 255])

    def _dial(self, image: Pixels, face: ClockFace, rng: random.Random) -> None:
        alike = [name for name, (day, hour, _) in PARTS.items() if hour == face.hour and day in (None, face.day)]
        if rng.random() < 0.35:
            day = PARTS[name := rng.choice(alike)][0]
            _paste(image, self._parts[name], _DIAL)
        else:
            for sector in reversed(range(6)):
                day, donor = rng.choice(self._sectors[sector, face.hour])
                cv2.copyTo(donor, self._sector_masks[sector], image)
        if day == face.day:
            return
        if day is not None:
            image[_MEDALLION] = np.percentile(image[_MEDALLION], 75, axis=0)
        self._write_day(image, face.day, rng)

    def _write_day(self, image: Pixels, day: int, rng: random.Random) -> None:
        gap = np.zeros((27, rng.randint(0, 4)), np.uint8)
        typeface = rng.choice(DIGIT_FACES) if rng.random() < 0.3 else None
        digits = [_typed(digit, typeface) if typeface else self._digits[int(digit)] for digit in str(day)]
        ink = np.hstack([digits[0], gap, *digits[1:]]) if len(digits) > 1 else digits[0]
        tall = rng.uniform(0.9, 1.12)
        wide = tall * rng.uniform(0.9, 1.1)
        x, y = 32 + rng.uniform(-2, 2) - ink.shape[1] * wide / 2, 32 + rng.uniform(-2, 2) - 13.5 * tall
        placed = cv2.warpAffine(ink, np.array([[wide, 0, x], [0, tall, y]]), (64, 64))
        # Blurred and cut at another level, the strokes grow thicker or thinner.
        cover = ((cv2.GaussianBlur(placed, (0, 0), 1.1) / 255 - rng.uniform(0.3, 0.62)) * 3 + 0.5).clip(0, 1)[..., None]
        top = round(HUB[1] - LAMP_ORBIT * ZOOM) - 32
        medallion = image[top : top + 64, HUB[0] - 32 : HUB[0] + 32]
        medallion[:] = medallion * (1 - cover) + cover * near((34, 14, 14), rng, 18)

    def _boxes(self, image: Pixels, wins: int, rng: random.Random) -> None:
        shown = {name: part[2] for name, part in PARTS.items() if name != ORNAMENTED}
        lit = rng.choice([name for name in shown if shown[name] >= wins])
        dark = rng.choice([name for name in shown if shown[name] <= wins])
        _paste(image, self._parts[lit], (_BOX >= 0) & (wins > _BOX))
        _paste(image, self._parts[dark], wins <= _BOX)

    def _bar(self, image: Pixels, share: float, rng: random.Random) -> None:
        full = self._parts[rng.choice(FULL_BARS)]
        _paste(image, full, _BAR)
        slant = rng.choice([0, 1, 1]) * (share - 0.4) * 0.7
        empty = _BAR & (_X - slant * (_Y - bar_middle(_X)) > BAR_LEFT + BAR_LENGTH * share - (share == 0) * 3)
        if rng.random() < 0.3:  # a rim of the filled bar stays
            empty &= full[..., 0] > rng.randint(150, 200)
        if share < 1:
            image[empty] = near((40, 30, 32), rng, 10)


def _paste(image: Pixels, donor: Pixels, where: np.ndarray) -> None:
    cv2.copyTo(donor, where.view(np.uint8), image)


def _typed(digit: str, typeface: str) -> Pixels:
    sheet = Image.new("L", (60, 70))
    ImageDraw.Draw(sheet).text((8, 0), digit, 255, font(50, typeface))
    ink = sheet.crop(sheet.getbbox())
    return np.array(ink.resize((round(ink.width * 0.66), 27)))


def _lettered(image: Pixels, face: ClockFace, rng: random.Random) -> Pixels:
    """What we have only heard of: prestige printed on its bar, and a tournament's score above the day."""
    picture = Image.fromarray(image)
    pen = ImageDraw.Draw(picture)
    for chance, (x, y), text in (
        (0.12, (rng.uniform(2, 10), 44.5), f"{round(face.prestige * 20)}/20"),
        (0.06, (0, rng.uniform(-38, -34)), str(rng.randrange(10 ** rng.randint(1, 3)))),
    ):
        if rng.random() < chance:
            at, size = (HUB[0] + x * ZOOM, HUB[1] + y * ZOOM), rng.randint(18, 28)
            pen.text(at, text, any_colour(rng, 200), font(size, DIGIT_FACES[0]), "mm", stroke_width=2, stroke_fill=0)
    return np.array(picture)
