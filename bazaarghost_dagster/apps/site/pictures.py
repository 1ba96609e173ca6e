"""Draw the picture that goes with a shared link."""

import io
import random
import textwrap
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from bazaarghost_dagster.base.bundle import bundled
from sfot.cards.records import SLOTS, BoardCard

WIDTH, HEIGHT = 1200, 630
_MARGIN = 70
_BOARD_TOP, _BOARD_HEIGHT, _SLOT_WIDTH = 412, 190, (WIDTH - 2 * _MARGIN) // SLOTS
_CREAM, _MUTED, _SPIRIT, _EMBER = "#ffeed3", "#cfc6e6", "#86ead3", "#ffb184"
_GEMS = {"bronze": "#c27c4a", "silver": "#9aa7bb", "gold": "#e6ad2c", "diamond": "#45bfe0", "legend": "#ee6448"}


@dataclass(frozen=True)
class Card:
    above: str
    name: str
    below: str
    rank: str | None = None
    footnote: str = ""
    is_good_news: bool | None = True  # which colours the footnote
    board: tuple[BoardCard, ...] = ()


def can_draw(text: str) -> bool:
    """The font has Latin, Greek and Cyrillic."""
    return all(ord(character) < 0x530 or "\u1e00" <= character < "\u2070" for character in text)


@lru_cache(maxsize=64)
def draw(card: Card, font: Path, thumbnails: tuple[Path | None, ...]) -> bytes:
    """`thumbnails` has one entry for each card of the board."""
    picture = _night().copy()
    pen = ImageDraw.Draw(picture)

    def write(text: str, x: int, y: int, size: int, colour: str, right: int = WIDTH - _MARGIN) -> None:
        face = ImageFont.truetype(font, size)
        face = face.font_variant(size=max(size * min(1, (right - x) / max(face.getlength(text), 1)), 12))
        pen.text((x, y), text, colour, face, "lm")

    write("Bazaar Ghost", _MARGIN + 84, 108, 36, _CREAM)
    left, right, tone = _MARGIN, WIDTH - _MARGIN, {True: _SPIRIT, False: _EMBER, None: _MUTED}[card.is_good_news]
    if card.board:
        middle, half = 238, 58
        write(card.above.upper(), WIDTH // 2 - 100, 108, 36, _CREAM)
        write(card.below, left, 362, 46, _CREAM, WIDTH // 2 - 20)
        write(card.footnote, WIDTH // 2, 362, 42, tone)
        _draw_board(picture, card.board, thumbnails, ImageFont.truetype(font, 26))
    else:
        middle, half = 315, 68
        write(card.above.upper(), left, 212, 28, _MUTED)
        write(card.below, left, 455, 58, _CREAM)
        write(card.footnote, left, 545, 44, tone)
    top, bottom = middle - half, middle + half
    plate = [(left, top), (right - 44, top), (right, middle), (right - 44, bottom), (left, bottom)]
    pen.polygon(plate, "#37202f", "#b98d48", 4)
    if card.rank in _GEMS:
        _gem(pen, left + 50, middle, _GEMS[card.rank])
    write(card.name, left + (155 if card.rank in _GEMS else 40), middle - 4, 84, _CREAM, right - 60)
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=3)
    return file.getvalue()


def _draw_board(
    picture: Image.Image,
    board: tuple[BoardCard, ...],
    thumbnails: tuple[Path | None, ...],
    face: ImageFont.FreeTypeFont,
) -> None:
    pen, bottom = ImageDraw.Draw(picture), _BOARD_TOP + _BOARD_HEIGHT
    pen.rounded_rectangle((_MARGIN - 5, _BOARD_TOP - 8, WIDTH - _MARGIN + 5, bottom + 8), 14, "#1b1533")
    for card, thumbnail in zip(board, thumbnails, strict=True):
        left, width = _MARGIN + card.slot * _SLOT_WIDTH + 3, card.size * _SLOT_WIDTH - 6
        pen.rectangle((left, _BOARD_TOP, left + width, bottom), "#372c62")
        if thumbnail:
            with Image.open(thumbnail) as art:
                picture.paste(ImageOps.fit(art.convert("RGB"), (width, _BOARD_HEIGHT)), (left, _BOARD_TOP))
        else:
            name = card.name if card.name and can_draw(card.name) else "?"
            words = textwrap.fill(name, 6 * card.size, break_long_words=False)
            fitted = face.font_variant(
                size=face.size * min(1, (width - 12) / max(1, *map(face.getlength, words.split("\n"))))
            )
            pen.text((left + width / 2, bottom - _BOARD_HEIGHT / 2), words, _CREAM, fitted, "mm", align="center")
        pen.rounded_rectangle((left - 1, _BOARD_TOP - 1, left + width + 1, bottom + 1), 6, None, "#b98d48", 3)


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
