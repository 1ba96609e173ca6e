"""The demo's own cards and heroes: an emblem on stained glass, for the game's art is not ours to ship."""

import json
import random
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw

from bazaarghost_dagster.demo.drawing import CREAM, PLATE, tint
from sfot.cards.art import ART_HEIGHT, ART_WIDTHS
from sfot.cards.catalogue import LIST_NAME, NO_HERO
from sfot.cards.records import SIZES, SLOTS, Card, Placed

Row = tuple[Placed, ...]

_HUES = {"Corsair": 0.55, "Tinker": 0.07, "Herbalist": 0.33, NO_HERO: 0.8}
# By name: the hero, the slots that it takes, and its emblem. Each pair of digits is a corner on a grid of 0 to 8.
_CARDS = {
    "Glass Dagger": ("Corsair", 1, "40 52 55 75 76 56 58 38 36 16 15 35 32"),
    "Tide Compass": ("Corsair", 1, "40 53 84 55 48 35 04 33"),
    "Black Flag": ("Corsair", 2, "10 20 21 81 63 85 25 28 18"),
    "Flying Fish": ("Corsair", 2, "04 22 42 50 52 63 81 87 65 46 26"),
    "Paper Sloop": ("Corsair", 3, "40 85 45 46 86 68 28 06 36 35 15"),
    "Spark Coil": ("Tinker", 1, "40 70 53 73 28 35 15"),
    "Brass Key": ("Tinker", 1, "30 50 61 62 53 55 75 76 56 57 77 78 48 43 33 22 21"),
    "Sand Clock": ("Tinker", 2, "10 70 71 54 77 78 18 17 34 11"),
    "Old Anvil": ("Tinker", 2, "02 82 83 54 56 77 17 36 34 13"),
    "Cog Tower": ("Tinker", 3, "10 20 21 31 30 50 51 61 60 70 72 63 68 28 23 12"),
    "Spice Jar": ("Herbalist", 1, "30 50 53 87 78 18 07 33"),
    "Dew Drop": ("Herbalist", 1, "40 64 76 67 58 38 27 16 24"),
    "Moon Cap": ("Herbalist", 2, "04 12 31 51 72 84 54 58 38 34"),
    "Night Tulip": ("Herbalist", 2, "10 32 40 52 70 73 55 58 38 35 13"),
    "Elder Pine": ("Herbalist", 3, "40 63 53 86 56 58 38 36 06 33 23"),
    "Silk Kite": (NO_HERO, 1, "40 73 48 13"),
    "Tin Crown": (NO_HERO, 2, "02 24 41 64 82 77 17"),
}
CARDS = {
    name: Card(name.lower().replace(" ", "-"), name, size, () if hero == NO_HERO else (hero,))
    for name, (hero, size, _) in _CARDS.items()
}


def row(names: str) -> Row:
    """Cards side by side in the middle of a row, from their names with commas between."""
    cards = [CARDS[name] for name in names.split(", ")]
    slot, placed = (SLOTS - sum(card.size for card in cards)) // 2, []
    for card in cards:
        placed.append(Placed(slot, card.size, card))
        slot += card.size
    return tuple(placed)


@cache
def draw_art(name: str) -> Image.Image:
    hero, size, corners = _CARDS[name]
    rng, width, height = random.Random(name), 2 * ART_WIDTHS[size], 2 * ART_HEIGHT
    image = Image.new("RGB", (width, height), tint(_HUES[hero], 0.7, 0.4))
    pen = ImageDraw.Draw(image)
    for _ in range(70 * size):
        x, y = rng.uniform(0, width), rng.uniform(0, height)
        shard = [(x + rng.uniform(-45, 45), y + rng.uniform(-45, 45)) for _ in range(3)]
        pen.polygon(shard, tint(_HUES[hero] + rng.uniform(-0.06, 0.06), 0.7, rng.uniform(0.25, 0.8)))
    across, down = min(width, height) / 10.5, min(width * 1.4, height) / 10.5
    emblem = [
        (width / 2 + (int(x) - 4) * across, height / 2 + (int(y) - 4) * down) for x, y in map(list, corners.split())
    ]
    pen.polygon(emblem, CREAM, PLATE, 3)
    return image


def write_catalogue(folder: Path) -> Path:
    """In the layout that `bazaarghost cards update` takes."""
    (pictures := folder / "images" / "items").mkdir(parents=True, exist_ok=True)
    size_names = {slots: name for name, slots in SIZES.items()}
    items = []
    for card in CARDS.values():
        draw_art(card.name).save(pictures / f"{card.id}.png", compress_level=1)
        items.append({"id": card.id, "name": card.name, "size": size_names[card.size], "heroes": card.heroes})
    (folder / LIST_NAME).write_text(json.dumps({"data": items}))
    return folder
