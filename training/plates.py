"""Draws plates, tooltips and chat over a picture, with every measurement varied well past what has been observed."""

import random
import string
from dataclasses import dataclass, replace

from PIL import Image, ImageDraw, ImageFont

from sfot.vision.geometry import BASELINE, FONT_SIZE, TRACKING, Place
from training.artwork import Artwork, Colour, any_colour, font, near

ONSETS = ["", *"bcdfghjklmnpqrstvwxyz", "ch", "sh", "zh", "th", "tr", "fl", "gr", "ll", "rn"]
RIMES = [*"aeiouy", "an", "ing", "ao", "ei", "il", "or", "um", "oo", "ix", "iff"]
TITLES = ["GRAND FOUNDER", "FOUNDER", "MASTER TRADER", "APPRENTICE MERCHANT", "VIP"]
CHAT_FACES = ["NotoSans-Bold", "NotoSans-Bold", "NotoSans-Regular"]
LAYER_ZOOM = 3
LAYER_BOX = (-48, -48, 368, 96)  # left, top, width and height, in units from the emblem's centre


@dataclass(frozen=True)
class Typesetting:
    """How a name is set, in units. The defaults are the game's."""

    size: float = FONT_SIZE
    tracking: float = TRACKING
    face: str = "NotoSerif-Bold"
    stroke: float = 0

    @property
    def font(self) -> ImageFont.FreeTypeFont:
        return font(self.size * LAYER_ZOOM, self.face)

    def width(self, text: str) -> float:
        finely = font(self.size * 10, self.face)  # hinting rounds advances to whole pixels
        return sum(finely.getlength(letter) / 10 + self.tracking for letter in text)


GAME = Typesetting()
# Debian has no SemiBold, which the game may use. A thickened Regular has stems as wide.
LIGHTER = Typesetting(tracking=0.1, face="NotoSerif-Regular", stroke=0.4)


@dataclass(frozen=True)
class Lettering:
    """Where each letter's ink ends, and where the first begins, in units right of the emblem's centre."""

    start: float
    ends: list[float]


def invent_name(rng: random.Random) -> str:
    """About 8 characters; a fifth have digits, and some are random strings."""
    if rng.random() < 0.12:
        return "".join(rng.choices(string.ascii_letters + string.digits, k=rng.randint(2, 13)))
    parts = [rng.choice(ONSETS) + rng.choice(RIMES) for _ in range(rng.choice([1, 2, 2, 3, 3, 3, 4, 4]))]
    name = "".join(part.capitalize() if rng.random() < 0.3 else part for part in parts)
    if rng.random() < 0.1:
        cut = rng.randint(1, len(name))
        name = name[:cut] + rng.choice("___.-") + name[cut:]
    if rng.random() < 0.19:
        name += str(rng.randrange(10 ** rng.randint(1, 4)))
    return (name.upper() if rng.random() < 0.05 else name).ljust(2, "x")[:13]


def any_typesetting(rng: random.Random) -> Typesetting:
    usual = rng.choice([GAME] * 4 + [Typesetting(stroke=0.17), LIGHTER])
    looser = rng.uniform(-0.4, 0.9) if rng.random() < 0.5 else 0
    return replace(usual, size=usual.size + rng.randint(-5, 5) / 10, tracking=usual.tracking + looser)


def draw_plate(
    scene: Image.Image,
    place: Place,
    name: str,
    emblem: Image.Image | None,
    rng: random.Random,
    *,
    form: str = "plate",
    typesetting: Typesetting | None = None,
) -> Lettering:
    """`form` is "plate", "tooltip" (a taller box) or "bare" (no box, as at the end of a run)."""
    k, typesetting = LAYER_ZOOM, typesetting or any_typesetting(rng)
    left, top, width, height = LAYER_BOX
    layer = Image.new("RGBA", (width * k, height * k))
    pen = ImageDraw.Draw(layer)

    def at(x: float, y: float) -> tuple[float, float]:
        return (x - left) * k, (y - top) * k

    padding = max(0, rng.uniform(60, 84) - typesetting.width(name)) / 2 if rng.random() < 0.4 else 0
    start = rng.uniform(34, 44) + padding
    right = start + typesetting.width(name) + padding + rng.uniform(18, 34)
    red = rng.randint(26, 60)
    fill = (red, int(red * rng.uniform(0.35, 0.65)), int(red * rng.uniform(0.15, 0.45)), rng.randint(215, 255))
    rail = _any_rail(fill[:3], rng)
    if form == "plate":
        half, bevel_x, bevel_y = rng.uniform(18, 21), rng.uniform(2, 14), rng.uniform(3, 14)
        rails = [(0, rail), (rng.uniform(1.5, 5), _any_rail(fill[:3], rng))]
        for inset, edge in rails[: rng.choice([1, 2, 2])]:
            end, reach = right - inset, half - inset
            upper = [(0, -reach), (end - bevel_x, -reach), (end, bevel_y - reach)]
            outline = [at(x, y) for x, y in upper] + [at(x, -y) for x, y in reversed(upper)]
            pen.polygon(outline, fill)
            pen.line(outline, edge, rng.randint(1, 4))
    elif form == "tooltip":
        corners = [at(start - rng.uniform(8, 40), -rng.uniform(16, 30)), at(right + rng.uniform(0, 120), 60)]
        pen.rounded_rectangle(corners, 5 * k, fill, rail, k)
        pen.text(at(start, rng.uniform(20, 30)), invent_chat(rng), "wheat", font(12 * k, "NotoSans-Bold"))

    cream, ends = near((243, 214, 190), rng, 20), []
    for index, letter in enumerate(name):
        x = start + typesetting.width(name[:index])
        pen.text(at(x, BASELINE), letter, cream, typesetting.font, "ls", stroke_width=typesetting.stroke * k)
        ends.append(x + typesetting.width(letter) - typesetting.tracking - 0.4)
    if rng.random() < 0.55:
        _draw_title(pen, at((start + ends[-1]) / 2 + rng.uniform(-4, 8), rng.uniform(-26, -21.5)), rng)
    if emblem:
        tall = (rng.uniform(41, 47) if emblem.height < 60 and rng.random() < 0.7 else rng.uniform(50, 58)) * k
        emblem = emblem.resize((round(emblem.width * tall / emblem.height), round(tall)), Image.Resampling.BILINEAR)
        x, y = at(0, rng.uniform(-2.5, 2.5))
        layer.alpha_composite(emblem, (round(x - emblem.width / 2), round(y - emblem.height / 2)))

    x, y = place.x + left * place.unit, place.y + top * place.unit
    size, step = (int(width * place.unit) - 1, int(height * place.unit) - 1), k / place.unit
    inset_x, inset_y = (-x % 1) * step, (-y % 1) * step
    box = (inset_x, inset_y, inset_x + size[0] * step, inset_y + size[1] * step)
    layer = layer.resize(size, Image.Resampling.HAMMING, box)
    scene.paste(layer, (round(x + -x % 1), round(y + -y % 1)), layer)
    return Lettering(start + 0.4, ends)


def _any_rail(plate: Colour, rng: random.Random) -> Colour:
    """From bright gold to none at all, as compression often leaves it."""
    red = rng.randint(50, 170)
    gold = red, int(red * rng.uniform(0.6, 0.9)), int(red * rng.uniform(0.15, 0.7))
    return rng.choice([gold, gold, plate])


def _draw_title(pen: ImageDraw.ImageDraw, centre: tuple[float, float], rng: random.Random) -> None:
    """We have seen one title, so the others may have any colours."""
    title, face = rng.choice(TITLES), font(rng.randint(24, 33), "NotoSans-Bold")
    x, y = centre
    reach, half = face.getlength(title) / 2 + rng.uniform(6, 16) * LAYER_ZOOM, rng.uniform(7, 10) * LAYER_ZOOM
    box, radius = (x - reach, y - half, x + reach, y + half), half * rng.uniform(0.4, 1)
    pen.rounded_rectangle(box, radius, any_colour(rng, 20, 160), any_colour(rng, 60, 230), rng.randint(1, 5))
    pen.text(centre, title, any_colour(rng, 160), face, "mm")


def invent_chat(rng: random.Random) -> str:
    return " ".join(invent_name(rng)[: rng.randint(2, 8)] for _ in range(rng.randint(1, 3)))


def draw_chat(scene: Image.Image, place: Place, start: float, rng: random.Random) -> None:
    """Lines of chat that begin `start` units right of the emblem's centre."""
    size = rng.uniform(9, 15) * place.unit
    face, pen = font(round(size), rng.choice(CHAT_FACES)), ImageDraw.Draw(scene)
    stroke, top, leading = rng.choice([0, 1, 1]), place.y + rng.uniform(-1, 1) * size, size * rng.uniform(1.25, 1.7)
    for row in range(-3, 3):
        colour = "white" if rng.random() < 0.7 else any_colour(rng, 90)
        corner = (place.x + start * place.unit, top + row * leading)
        pen.text(corner, invent_chat(rng), colour, face, stroke_width=stroke, stroke_fill="black")


def draw_sparks(scene: Image.Image, place: Place, rng: random.Random) -> None:
    """Now and then, embers like the one beside the real plate."""
    for _ in range(rng.choice([0, 0, rng.randint(1, 6)])):
        x, y = place.x + rng.uniform(-30, 220) * place.unit, place.y + rng.uniform(-26, 26) * place.unit
        across, down = (rng.uniform(-6, 6) * place.unit for _ in range(2))
        thickness = round(rng.uniform(1, 3) * place.unit)
        ImageDraw.Draw(scene).line((x, y, x + across, y + down), near((235, 170, 90), rng, 40), thickness)


def draw_webcam(scene: Image.Image, place: Place, start: float, artwork: Artwork, rng: random.Random) -> None:
    """An opaque picture whose left edge is `start` units right of the emblem's centre."""
    width, above, below = (round(rng.uniform(*span) * place.unit) for span in ((130, 300), (22, 110), (30, 90)))
    paint = artwork.backdrop if rng.random() < 0.5 else artwork.scenery
    webcam = Image.fromarray(paint(width, above + below, rng))
    if rng.random() < 0.2:
        ImageDraw.Draw(webcam).rectangle((0, 0, *webcam.size), None, any_colour(rng), rng.randint(1, 6))
    scene.paste(webcam, (round(place.x + start * place.unit), round(place.y - above)))
