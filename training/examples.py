"""Labelled tiles of a frame, each put through H.264 twice: as the scout's rendition and as a legible one."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image

from sfot.vision.bounds import CLEAR_GAP
from sfot.vision.geometry import RANKS, Place
from sfot.vision.picture import Picture, Pixels
from sfot.vision.verdict import CROP_BOX
from training.artwork import Artwork
from training.plates import draw_chat, draw_plate, draw_sparks, draw_webcam, invent_name

TILE_WIDTH, TILE_HEIGHT = 384, 120  # as part of a 480p frame
DRAWN_ZOOM = 1.5
SHEET_TILES = 16
REAL_SHARE, REAL_REPEATS = 0.25, 40  # at most: of all tiles, and of one real crop in a set
FEATHER = 5  # units over which a real crop's edge fades, so that the edge teaches nothing


@dataclass(frozen=True)
class Label:
    """`place` is in the pixels of a 480p frame; on a tile without a plate it marks the decoy, if any."""

    place: Place | None = None
    rank: int | None = None  # None: no plate
    opacity: float = 1
    start: float = 0
    end: float = 0
    covered: bool = False


@dataclass(frozen=True)
class Example:
    label: Label
    small: Picture
    legible: Picture


@dataclass(frozen=True)
class RealCrop:
    rgb: Pixels  # `CROP_BOX` of a real frame, a pixel a unit
    label: Label  # without a place


def make_examples(artwork: Artwork, count: int, seed: int, real: Sequence[RealCrop] = ()) -> Iterator[Example]:
    rng = random.Random(seed)
    real_share = min(REAL_SHARE, REAL_REPEATS * len(real) / max(1, count))

    def any_tile() -> tuple[Pixels, Label]:
        is_real = real and rng.random() < real_share
        return real_tile(rng.choice(real), artwork, rng) if is_real else _tile(artwork, rng)

    for _ in range(count // SHEET_TILES):
        tiles, labels = zip(*(any_tile() for _ in range(SHEET_TILES)), strict=True)
        sheet = np.vstack(tiles)
        small = broadcast(sheet, 1 / 3, rng.randint(22, 40))
        legible = broadcast(sheet, rng.choice([0.75, 0.75, 1, 1, 1, 1.5]), rng.randint(20, 40))
        yield from map(Example, labels, small, legible)


def real_tile(crop: RealCrop, artwork: Artwork, rng: random.Random) -> tuple[Pixels, Label]:
    size = round(TILE_WIDTH * DRAWN_ZOOM), round(TILE_HEIGHT * DRAWN_ZOOM)
    place = Place(rng.uniform(50, 62), rng.uniform(48, 72), rng.uniform(0.8, 1.2))
    left, top, width, height = CROP_BOX
    zoom = place.unit * DRAWN_ZOOM
    corner = np.array([place.x, place.y]) * DRAWN_ZOOM + np.array([left, top]) * zoom
    to_tile = np.column_stack([np.eye(2) * zoom, corner + (zoom - 1) / 2])
    across, down = (np.minimum(np.arange(side) + 1, side - np.arange(side)) / FEATHER for side in (width, height))
    opacity = cv2.warpAffine(np.minimum.outer(down, across).clip(0, 1).astype(np.float32), to_tile, size)
    pasted = cv2.warpAffine(crop.rgb, to_tile, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    tile = cv2.blendLinear(pasted, artwork.backdrop(*size, rng), opacity, 1 - opacity)
    return regrade(tile, rng), replace(crop.label, place=place)


def _tile(artwork: Artwork, rng: random.Random) -> tuple[Pixels, Label]:
    size = round(TILE_WIDTH * DRAWN_ZOOM), round(TILE_HEIGHT * DRAWN_ZOOM)
    kind = rng.random()
    if kind < 0.25:
        gameplay = artwork.scenery(*size, rng, rng.uniform(0.7, 1.4))
        if rng.random() < 0.4:
            gameplay = gameplay[:, :: rng.choice([1, -1]), rng.sample(range(3), 3)]
        return regrade(np.ascontiguousarray(gameplay), rng), Label()

    scale = rng.uniform(0.66, 1.25) if rng.random() < 0.5 else rng.uniform(0.92, 1.08)
    place = Place(rng.uniform(50, 62), rng.uniform(48, 72), scale)
    drawn = Place(place.x * DRAWN_ZOOM, place.y * DRAWN_ZOOM, scale * DRAWN_ZOOM)
    behind = artwork.scenery(*size, rng, 1) if rng.random() < 0.25 else artwork.backdrop(*size, rng)
    scene = Image.fromarray(behind)
    if kind < 0.48:
        _draw_decoy(scene, drawn, artwork, rng)
        return regrade(np.array(scene), rng), Label(place)

    label = replace(_draw_matchup(scene, drawn, artwork, rng), place=place)
    tile = np.array(scene)
    if rng.random() < 0.2:  # as in a crop of a plate, or under an overlay: the emblem's tips are cut
        top, bottom = (round(drawn.y + side * rng.uniform(22, 30) * drawn.unit) for side in (-1, 1))
        other = artwork.backdrop(*size, rng)
        tile[:top], tile[bottom:] = (other[:top], other[bottom:]) if kind < 0.8 else (tile[top], tile[bottom])
    if rng.random() < 0.22:
        label = replace(label, opacity=rng.uniform(0.45, 1))
        # A screen opens with a white flash, and fades into the board.
        other = np.full_like(tile, 255) if rng.random() < 0.35 else artwork.scenery(*size, rng, 1)
        tile = cv2.addWeighted(tile, label.opacity, other, 1 - label.opacity, 0)
    return regrade(tile, rng), label


def _draw_matchup(scene: Image.Image, place: Place, artwork: Artwork, rng: random.Random) -> Label:
    rank = rng.randrange(len(RANKS))
    name = "*" * rng.choice([6, 6, 6, 4, 9]) if rng.random() < 0.07 else invent_name(rng)
    lettering = draw_plate(scene, place, name, artwork.varied_emblem(RANKS[rank], rng), rng)
    label = Label(rank=rank, start=lettering.start, end=lettering.ends[-1])
    draw_sparks(scene, place, rng)
    if rng.random() < 0.25:
        draw_chat(scene, place, label.end + (rng.uniform(1, 24) if rng.random() < 0.7 else -rng.uniform(0, 70)), rng)
    if rng.random() < 0.42:
        edge = rng.uniform(label.start + 4, label.end) if rng.random() < 0.75 else label.end + rng.uniform(0, 34)
        draw_webcam(scene, place, edge, artwork, rng)
        if edge < label.end + CLEAR_GAP:
            return replace(label, end=edge, covered=True)
    return label


def _draw_decoy(scene: Image.Image, place: Place, artwork: Artwork, rng: random.Random) -> None:
    kind = rng.random()
    if kind < 0.15:
        emblem = artwork.varied_emblem(rng.choice(RANKS), rng)
        scene.paste(Image.fromarray(artwork.scenery(*scene.size, rng)).point(lambda level: 50 + level * 0.8))
        draw_plate(scene, place, invent_name(rng) if kind < 0.11 else " ", emblem, rng, form="bare")
    else:
        badge = artwork.false_emblem(rng) if kind < 0.75 else None
        draw_plate(scene, place, invent_name(rng), badge, rng, form=rng.choice(["plate", "tooltip"]))
    draw_sparks(scene, place, rng)
    if rng.random() < 0.1:
        draw_chat(scene, place, rng.uniform(-30, 120), rng)


def regrade(tile: Pixels, rng: random.Random) -> Pixels:
    if rng.random() < 0.6:
        levels = np.linspace(0, 1, 256) ** (1.6 ** rng.uniform(-1, 1)) * 255 * rng.uniform(0.6, 1.3)
        tile = cv2.LUT(tile, (levels + rng.uniform(-20, 28)).clip(0, 255).astype(np.uint8))
        saturation = rng.uniform(0.65, 1.35)
        mixing = saturation * np.eye(3) + (1 - saturation) * np.array([[0.3, 0.59, 0.11]] * 3)
        tile = cv2.transform(tile, mixing * np.array([[rng.uniform(0.92, 1.08)] for _ in range(3)]))
    if rng.random() < 0.35:
        tile = cv2.GaussianBlur(tile, (0, 0), rng.uniform(0.4, 2.2))
    return tile


def broadcast(sheet: Pixels, zoom: float, quantiser: int) -> list[Picture]:
    width, height = (round(side * zoom / DRAWN_ZOOM) for side in (sheet.shape[1], len(sheet) / SHEET_TILES))
    scaled = cv2.resize(sheet, (width, height * SHEET_TILES), interpolation=cv2.INTER_AREA)
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = width, height * SHEET_TILES, "yuv420p"
    encoder.time_base, encoder.thread_count = Fraction(1), 1
    encoder.options = {"preset": "superfast", "qp": str(quantiser)}
    packets = encoder.encode(av.VideoFrame.from_ndarray(scaled, "rgb24").reformat(format="yuv420p"))
    decoder = av.CodecContext.create("h264", "r")
    (frame,) = (frame for packet in [*packets, *encoder.encode(None), None] for frame in decoder.decode(packet))
    whole = Picture.from_frame(frame)
    planes = (np.split(plane.copy(), SHEET_TILES) for plane in (whole.luma, whole.blue, whole.red))
    return list(map(Picture, *planes))
