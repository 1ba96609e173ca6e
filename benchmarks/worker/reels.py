"""Writes labelled HLS VODs from the gameplay stills and the real plates that training never sees."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from PIL import Image

from bazaarghost_dagster.demo.runs import SCREEN_SECONDS
from benchmarks.worker.conditions import CONDITIONS, Condition
from benchmarks.worker.encoding import Rendition
from benchmarks.worker.runs import Runs
from sfot.labels import read_labels
from sfot.vision.geometry import RANKS, Place
from sfot.vision.picture import Pixels
from training.artwork import Artwork
from training.plates import draw_chat, draw_plate, draw_webcam, invent_name

WIDTH, HEIGHT, UNIT = 1280, 720, 1.5
FLASH, FADE = 0.7, 0.5  # seconds in which a screen comes out of white, and goes into the board
KINDS = ["plain"] * 12 + ["old emblem"] * 2 + ["chat"] * 2 + ["webcam", "webcam", "masked", "real"]
FEWEST_LETTERS = {"webcam": 8}  # so that some are covered and several still show


@dataclass(frozen=True)
class Plan:
    seed: int
    matchups: int
    spacing: int = 16  # mean seconds from one matchup to the next
    fps: int = 1  # at 30, segments are padded to Twitch's bit rates
    condition: Condition = CONDITIONS["unchanged"]
    has_runs: bool = False  # with a running clock, which needs a `spacing` of 120 or more
    fight_seconds: float | None = None  # otherwise from 8 to 45


def write_reel(folder: Path, footage: Path, plan: Plan) -> Path:
    """A folder that already holds a finished reel is kept."""
    if (folder / "labels.json").exists():
        return folder
    labels: list[dict[str, Any]] = []
    sizes = [(round(height * plan.condition.aspect / 4) * 4, height) for height in plan.condition.heights]
    renditions = [Rendition(folder, size, plan.fps, plan.condition.quantiser) for size in sizes]
    shown = None
    for index, frame in enumerate(_frames(footage, plan, labels)):
        if frame is not shown:
            shown, distorted = frame, plan.condition.distort(frame)
            scaled = (cv2.resize(distorted, size, interpolation=cv2.INTER_AREA) for size in sizes)
            pictures = [av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format="yuv420p") for rgb in scaled]
        for rendition, picture in zip(renditions, pictures, strict=True):
            rendition.add(picture, index)
    (folder / "master.m3u8").write_text("\n".join(["#EXTM3U", *(each.finish() for each in renditions), ""]))
    (folder / "labels.json").write_text(json.dumps({"seconds": plan.matchups * plan.spacing, "matchups": labels}))
    return folder


def repeat_reel(source: Path, folder: Path, times: int) -> Path:
    """The same segments again and again, as one long VOD."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "master.m3u8").write_text((source / "master.m3u8").read_text())
    for playlist in source.glob("*/*.m3u8"):
        copy = folder / playlist.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        for segment in playlist.parent.glob("*.ts"):
            (copy.parent / segment.name).unlink(missing_ok=True)
            (copy.parent / segment.name).symlink_to(segment.resolve())
        head, mark, rest = playlist.read_text().partition("#EXTINF")
        body = mark + rest.replace("#EXT-X-ENDLIST\n", "")
        copy.write_text(head + "#EXT-X-DISCONTINUITY\n".join([body] * times) + "#EXT-X-ENDLIST\n")
    labels = json.loads((source / "labels.json").read_text())
    offsets = [turn * labels["seconds"] for turn in range(times)]
    matchups = [label | {"start": label["start"] + offset} for offset in offsets for label in labels["matchups"]]
    (folder / "labels.json").write_text(json.dumps({"seconds": labels["seconds"] * times, "matchups": matchups}))
    return folder


def _frames(footage: Path, plan: Plan, labels: list[dict[str, Any]]) -> Iterator[Pixels]:
    """Half the gameplay shots are rolled by a random amount, which brings their tooltips to the plate's place."""
    rng, artwork = random.Random(plan.seed), Artwork(footage, held_out=True)
    runs = Runs(footage, plan.matchups, plan.spacing, rng, plan.fight_seconds) if plan.has_runs else None
    for number in range(plan.matchups):
        screen, label = _matchup_screen(footage, artwork, KINDS[number % len(KINDS)], plan.condition, rng)
        length = rng.uniform(5, 6) if rng.random() < 0.95 else 11
        start = rng.uniform(2, plan.spacing - 2 - length)
        if runs:
            scene = runs.scenes[number]
            start, length = scene.time - number * plan.spacing, SCREEN_SECONDS
            label |= scene.fight._asdict() | {"decided": scene.decided}
        labels.append(label | {"start": round(number * plan.spacing + start, 2)})
        for index in range(plan.spacing * plan.fps):
            if index % (4 * plan.fps) == 0:
                roll = (rng.randrange(200, 440), rng.randrange(480)) if rng.random() < 0.5 else (0, 0)
                shot = board = np.roll(rng.choice(artwork.stills), roll, (0, 1))
            if runs and index % plan.fps == 0:
                shot = runs.shot(board, roll, number * plan.spacing + index // plan.fps)
            elapsed = index / plan.fps - start
            if not 0 < elapsed < length:
                yield shot
            elif elapsed < FLASH:
                yield _blend(screen, np.full_like(screen, 255), elapsed / FLASH)
            else:
                yield _blend(screen, shot, (length - elapsed) / FADE)


def _blend(screen: Pixels, behind: Pixels, opacity: float) -> Pixels:
    return screen if opacity >= 1 else cv2.addWeighted(screen, opacity, behind, 1 - opacity, 0)


def _opponent(rng: random.Random, fewest_letters: int) -> tuple[str, str]:
    names = (invent_name(rng) for _ in count())
    first, rank = next(names), rng.choice(RANKS)
    return next(name for name in chain([first], names) if len(name) >= fewest_letters), rank


def _matchup_screen(
    footage: Path, artwork: Artwork, kind: str, condition: Condition, rng: random.Random
) -> tuple[Pixels, dict[str, Any]]:
    scene = Image.fromarray(artwork.backdrop(WIDTH, HEIGHT, rng))
    unit, y = UNIT * condition.plate_scale, HEIGHT * (0.785 + condition.shift)
    draw_plate(scene, Place(WIDTH * 0.16, y, unit), "Streamer", artwork.emblem("diamond", old=False), rng)
    name, rank = _opponent(rng, FEWEST_LETTERS.get(kind, 0))
    label: dict[str, Any] = {"name": name, "rank": rank, "state": "complete", "condition": kind}
    if kind == "real":
        path, real = rng.choice([pair for pair in read_labels(footage / "plates").items() if pair[1]])
        crop = Image.open(path).convert("RGB")
        crop = crop.resize((round(crop.width * unit), round(crop.height * unit)), Image.Resampling.LANCZOS)
        scene.paste(crop, (round(WIDTH * 0.75 - crop.width / 2), round(y - crop.height / 2)))
        return np.array(scene), label | {"name": real.name, "rank": real.rank}
    if kind == "masked":
        name, label = "******", label | {"name": None, "state": "masked"}
    width, emblem = condition.typesetting.width(name), artwork.emblem(rank, old=kind == "old emblem")
    place = Place(WIDTH * 0.76 - (width / 2 + 39) * unit, y, unit)
    lettering = draw_plate(scene, place, name, emblem, rng, typesetting=condition.typesetting)
    if kind == "webcam":
        edge = lettering.start + width * rng.uniform(0.55, 0.9)
        draw_webcam(scene, place, edge, artwork, rng)
        label |= {"state": "partial", "visible": name[: sum(end <= edge for end in lettering.ends)]}
    elif condition.chat_over_name:
        draw_chat(scene, place, lettering.ends[-1] - width * rng.uniform(0.1, 0.5), rng)
    elif kind == "chat":
        draw_chat(scene, place, lettering.ends[-1] + rng.uniform(6, 20), rng)
    return np.array(scene), label
