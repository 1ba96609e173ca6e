"""Labelled tiles with a clock or without, on any scenery, dimmed and partly covered, through H.264.

No gameplay still's own clock is ever shown, so all of them can test the result.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from bazaarghost_dagster.demo.clock import ClockFace
from sfot.vision.geometry import Place
from sfot.vision.picture import Picture, Pixels
from training.artwork import Artwork, any_colour, near
from training.clock_faces import HUB, ZOOM, ClockFaces
from training.examples import DRAWN_ZOOM, SHEET_TILES, broadcast, regrade
from training.plates import draw_chat

TILE = 192  # each side, as part of a 480p frame
_SIDE = round(TILE * DRAWN_ZOOM)
_STILLS_CLOCK = np.s_[250:500, 60:300]


@dataclass(frozen=True)
class ClockExample:
    place: Place  # in the pixels of a 480p frame; of a decoy, or of nothing, where there is no face
    face: ClockFace | None
    small: Picture
    legible: Picture


def make_clock_examples(footage: Path, count: int, seed: int) -> Iterator[ClockExample]:
    rng, faces, artwork = random.Random(seed), ClockFaces(footage), Artwork(footage, held_out=False)
    for still in artwork.stills:
        still[_STILLS_CLOCK] = still[250:500, 1030:1270]
    for _ in range(count // SHEET_TILES):
        tiles, places, shown = zip(*(_tile(faces, artwork, rng) for _ in range(SHEET_TILES)), strict=True)
        sheet = np.vstack(tiles)
        small = broadcast(sheet, 1 / 3, rng.randint(22, 40))
        legible = broadcast(sheet, rng.choice([0.75, 0.75, 1, 1, 1, 1.5]), rng.randint(18, 40))
        yield from map(ClockExample, places, shown, small, legible)


def _tile(faces: ClockFaces, artwork: Artwork, rng: random.Random) -> tuple[Pixels, Place, ClockFace | None]:
    scale = rng.uniform(0.6, 1.3) if rng.random() < 0.45 else rng.uniform(0.9, 1.08)
    place = Place(TILE / 2 + rng.uniform(-16, 16), TILE / 2 + rng.uniform(-16, 16), scale)
    drawn = Place(place.x * DRAWN_ZOOM, place.y * DRAWN_ZOOM, scale * DRAWN_ZOOM)
    kind = rng.random()
    plain = kind < 0.12 or rng.random() < 0.5
    behind = artwork.scenery(_SIDE, _SIDE, rng, rng.uniform(0.6, 1.6)) if plain else artwork.backdrop(_SIDE, _SIDE, rng)
    scene, face = Image.fromarray(behind), None
    if 0.14 < kind <= 0.18:
        _draw_decoy(scene, drawn, rng)
    elif kind > 0.18:
        face = _any_face(rng)
        _paste_clock(scene, drawn, faces.draw(face, rng), rng)
    if rng.random() < 0.3:  # as while the stash is open, whose frame stays bright
        dimming = rng.uniform(0.28, 0.85)
        scene = scene.point(lambda level: level * dimming)
    if rng.random() < 0.15:
        _draw_ornaments(scene, drawn, rng)
    if rng.random() < 0.06:
        draw_chat(scene, Place(drawn.x, drawn.y + rng.uniform(-60, 60), drawn.unit), rng.uniform(-90, 20), rng)
    if rng.random() < 0.2 and _cover(scene, drawn, artwork, rng) > 0.7:
        face = None
    tile = np.array(scene)
    if rng.random() < 0.06:
        other = np.full_like(tile, 255) if rng.random() < 0.3 else artwork.backdrop(_SIDE, _SIDE, rng)
        tile = cv2.addWeighted(tile, opacity := rng.uniform(0.55, 1), other, 1 - opacity, 0)
    return regrade(tile, rng), place, face


def _any_face(rng: random.Random) -> ClockFace:
    """The values are independent, so that a covered one cannot be guessed from the others."""
    day = rng.choice([rng.randint(1, 12), rng.randint(1, 20), rng.randint(1, 21)])
    day = rng.randint(21, 99) if day > 20 or rng.random() < 0.03 else day
    prestige = rng.choice([0, 1, rng.uniform(0.03, 0.1), *(rng.uniform(0.03, 1) for _ in range(4))])
    return ClockFace(day, rng.randint(0, 6), rng.randint(0, 10), prestige)


def _paste_clock(scene: Image.Image, place: Place, clock: Pixels, rng: random.Random) -> None:
    stretch = rng.uniform(0.92, 1.08) if rng.random() < 0.3 else 1
    # Drawn at twice the size and then halved, since a warp alone would alias.
    turn = cv2.getRotationMatrix2D((0, 0), rng.gauss(0, 0.6), 2 * place.unit / ZOOM)[:, :2] * [stretch, 1 / stretch]
    shift = np.array([2 * place.x - 0.5, 2 * place.y - 0.5]) - turn @ HUB
    large = cv2.warpAffine(clock, np.column_stack([turn, shift]), (2 * _SIDE, 2 * _SIDE))
    layer = Image.fromarray(cv2.resize(large, scene.size, interpolation=cv2.INTER_AREA))
    scene.paste(layer, (0, 0), layer)


def _draw_decoy(scene: Image.Image, place: Place, rng: random.Random) -> None:
    """Rings and dots, as on a cooldown dial or a streamer's wheel."""
    pen = ImageDraw.Draw(scene)
    for radius in sorted((rng.uniform(8, 44) * place.unit for _ in range(3)), reverse=True):
        edge = rng.choice([any_colour(rng), near((160, 125, 55), rng, 30)])
        pen.circle((place.x, place.y), radius, any_colour(rng, 0, rng.choice([60, 255])), edge, rng.randint(1, 8))
    for _ in range(rng.randint(0, 8)):
        centre = [middle + rng.uniform(-30, 30) * place.unit for middle in (place.x, place.y)]
        pen.circle(centre, rng.uniform(2, 9) * place.unit, rng.choice([any_colour(rng), (245, 200, 40)]))


def _draw_ornaments(scene: Image.Image, place: Place, rng: random.Random) -> None:
    """Strokes of gold or any colour: the stash's frame, sparks and the pointer."""
    x, y = place.x + rng.uniform(-45, 45) * place.unit, place.y + rng.uniform(-58, 50) * place.unit
    colour = near((245, 210, 80), rng, 30) if rng.random() < 0.6 else any_colour(rng, 60)
    for _ in range(rng.randint(1, 4)):
        ends = [middle + rng.uniform(-18, 18) * place.unit for middle in (x, y, x, y)]
        ImageDraw.Draw(scene).line(ends, colour, rng.randint(1, 5))


def _cover(scene: Image.Image, place: Place, artwork: Artwork, rng: random.Random) -> float:
    """Lay a webcam, a card or a panel somewhere, and return the share of the dial that it hides."""
    width, height = (round(rng.uniform(8, rng.choice([40, 160])) * place.unit) for _ in range(2))
    left = round(place.x + rng.uniform(-45, 45) * place.unit - rng.random() * width)
    top = round(place.y + rng.uniform(-58, 55) * place.unit - rng.random() * height)
    paint = rng.choice([artwork.backdrop, artwork.scenery])
    flat = Image.new("RGB", (width, height), any_colour(rng, 0, rng.choice([60, 255])))
    scene.paste(flat if rng.random() < 0.3 else Image.fromarray(paint(width, height, rng)), (left, top))
    reach = 26 * place.unit
    across = min(left + width, place.x + reach) - max(left, place.x - reach)
    down = min(top + height, place.y + reach) - max(top, place.y - reach)
    return max(0, across) * max(0, down) / (2 * reach) ** 2
