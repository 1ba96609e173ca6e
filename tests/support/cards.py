"""Drawn cards, a catalogue of them, and frames that show them where the game would."""

import json
import random

import numpy as np
from PIL import Image, ImageDraw

from bazaarghost_dagster.demo.clock import ClockFace, with_clock

SLOTS_OF = {"Small": 1, "Medium": 2, "Large": 3}
IN_A_FIGHT = ClockFace(5, 6, 2)
ART_WIDTHS = {1: 65, 2: 140, 3: 219}  # in a 720p frame


def item(name, size="Small", hero="Common"):
    return {"id": name.lower().replace(" ", "-"), "name": name, "size": size, "heroes": [hero]}


def draw_art(name):
    """A name of two words, such as "Red Ball", is the second's drawing with a disc of the first's colour."""
    *colour, subject = name.split()
    rng, image = random.Random(subject), Image.new("RGB", (256, 256), "grey")
    pen = ImageDraw.Draw(image)
    for _ in range(150):
        x, y = rng.randrange(256), rng.randrange(256)
        corners = [(x + rng.randint(-50, 50), y + rng.randint(-50, 50)) for _ in range(3)]
        pen.polygon(corners, tuple(rng.randrange(40, 220) for _ in range(3)))
    if colour:
        pen.ellipse((70, 100, 186, 160), colour[0].lower())
    return image


def write_catalogue(folder, items):
    (folder / "images/items").mkdir(parents=True)
    (folder / "items.json").write_text(json.dumps({"version": "1", "data": items}))
    for each in items:
        draw_art(each["name"]).save(folder / f"images/items/{each['id']}.png", compress_level=1)
    return folder


def draw_fight(upper, lower, *, hovered=None, face=IN_A_FIGHT):
    """Each row maps a slot to an item. The card under the pointer is enlarged."""
    frame = Image.new("RGB", (1280, 720), (120, 80, 50))
    cards = [(middle, *entry) for middle, row in ((283.3, upper), (442.7, lower)) for entry in row.items()]
    for middle, slot, each in sorted(cards, key=lambda card: card[2] is hovered):
        size = SLOTS_OF[each["size"]]
        card = Image.new("RGB", (size * 75 - 2, 151))
        art = draw_art(each["name"]).resize((ART_WIDTHS[size], 137))
        card.paste(art, ((card.width - art.width) // 2, 7))
        ImageDraw.Draw(card).rectangle((0, 0, card.width - 1, 150), outline=(230, 190, 90), width=6)
        if each is hovered:
            card = card.resize((round(card.width * 1.47), round(card.height * 1.47)))
        centre = 640 + (slot + size / 2 - 5) * 75.15
        frame.paste(card, (round(centre - card.width / 2), round(middle - card.height / 2)))
    return Image.fromarray(with_clock(np.array(frame), face)) if face else frame
