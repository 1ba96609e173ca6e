"""Draw the picture that goes with a shared link."""

import io
import random
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from bazaarghost_dagster.base.bundle import bundled

WIDTH, HEIGHT = 1200, 630
_MARGIN = 70
_CREAM, _MUTED, _SPIRIT, _EMBER = "#ffeed3", "#cfc6e6", "#86ead3", "#ffb184"
_GEMS = {"bronze": "#c27c4a", "silver": "#9aa7bb", "gold": "#e6ad2c", "diamond": "#45bfe0", "legend": "#ee6448"}


@dataclass(frozen=True)
class Card:
    above: str
    name: str
    below: str
    rank: str | None = None
    footnote: str = ""
    is_loss: bool = False


def can_draw(text: str) -> bool:
    """The font has Latin, Greek and Cyrillic."""
    return all(ord(character) < 0x530 or "\u1e00" <= character < "\u2070" for character in text)


@lru_cache(maxsize=64)
def draw(card: Card, font: Path) -> bytes:
    picture = _night().copy()
    pen = ImageDraw.Draw(picture)

    def write(text: str, x: int, y: int, size: int, colour: str, right: int = WIDTH - _MARGIN) -> None:
        face = ImageFont.truetype(font, size)
        face = face.font_variant(size=max(size * min(1, (right - x) / max(face.getlength(text), 1)), 12))
        pen.text((x, y), text, colour, face, "lm")

    write("Bazaar Ghost", _MARGIN + 84, 108, 36, _CREAM)
    write(card.above.upper(), _MARGIN, 212, 28, _MUTED)
    left, right, middle = _MARGIN, WIDTH - _MARGIN, 315
    plate = [
        (left, middle - 68),
        (right - 44, middle - 68),
        (right, middle),
        (right - 44, middle + 68),
        (left, middle + 68),
    ]
    pen.polygon(plate, "#37202f", "#b98d48", 4)
    if card.rank in _GEMS:
        _gem(pen, left + 50, middle, _GEMS[card.rank])
    write(card.name, left + (155 if card.rank in _GEMS else 40), middle - 4, 84, _CREAM, right - 60)
    write(card.below, _MARGIN, 455, 58, _CREAM)
    write(card.footnote, _MARGIN, 545, 44, _EMBER if card.is_loss else _SPIRIT)
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=3)
    return file.getvalue()


def _gem(pen: ImageDraw.ImageDraw, x: int, y: int, colour: str) -> None:
    for reach, fill in ((84, "#1b1533"), (74, colour), (38, "#ffffff")):
        corners = [(x, y - reach), (x + reach, y), (x, y + reach), (x - reach, y)]
        pen.polygon(corners, None if fill == "#ffffff" else fill, fill, 3)


@lru_cache(maxsize=1)
def _night() -> Image.Image:
    sky = ImageOps.colorize(Image.linear_gradient("L").resize((WIDTH, HEIGHT)), "#1b1533", "#553264", "#2d2158")
    pen, rng = ImageDraw.Draw(sky), random.Random(1)
    for _ in range(60):
        pen.circle((rng.uniform(500, WIDTH), rng.uniform(50, 235)), rng.uniform(0.6, 2), _MUTED)
    for stripe, x in enumerate(range(0, WIDTH, 60)):
        pen.pieslice((x, -34, x + 60, 34), 0, 180, _CREAM if stripe % 2 else "#c23f58")
    with Image.open(bundled("web") / "art/icon.png") as icon:
        small = icon.convert("RGBA").resize((68, 68), Image.Resampling.LANCZOS)
    sky.paste(small, (_MARGIN, 76), small)
    return sky
