"""How each of the plate's networks is shown a batch of examples, and what its mistakes cost."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sfot.vision.geometry import SCOUT_CELL, SCOUT_STEP, STRIP_LEFT, Place
from sfot.vision.inference import open_session
from sfot.vision.picture import Picture, Pixels, Window
from training import networks
from training.examples import TILE_HEIGHT, TILE_WIDTH, Example, Label

STACKED_TILES = 4
HARD_LOGIT, HARD_REPEATS = -4, 4
HAS_BFLOAT16 = torch.ops.mkldnn._is_mkldnn_bf16_supported()  # emulated, it is several times slower than float32


@dataclass(frozen=True)
class Lesson:
    build: Callable[[], nn.Module]
    loss: Callable[[nn.Module, list[Any], random.Random], Tensor]
    select: Callable[[list[Any], Path], list[Any]]  # also given the folder of networks fitted so far
    batch: int
    steps: int
    input_size: tuple[int, int]
    any_size: bool = False


def run(network: nn.Module, patches: list[Pixels]) -> Tensor:
    """Levels are disturbed anew each time, so that no example is seen twice alike."""
    planes = torch.from_numpy(np.array(patches)).float().contiguous(memory_format=torch.channels_last)
    gain = 1 + 0.08 * torch.randn(len(patches), 3, 1, 1)
    shift = torch.randn(len(patches), 3, 1, 1) * torch.tensor([4.0, 1.5, 1.5]).view(3, 1, 1)
    middle = torch.tensor([40.0, 128, 128]).view(3, 1, 1)
    with torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16):
        return network(torch.addcmul(middle + shift - middle * gain, planes, gain)).float()


def _scout_loss(network: nn.Module, batch: list[Example], rng: random.Random) -> Tensor:
    """Tiles are stacked and rolled sideways, so that the edge of the input says nothing of where plates are."""
    width, height = TILE_WIDTH // SCOUT_STEP, TILE_HEIGHT // SCOUT_STEP
    tiles, centres = [], []
    for example in batch:
        left, top, roll = rng.uniform(-0.5, 0.5), rng.choice([0, rng.uniform(-2, 2)]), rng.randint(-6, 76)
        tiles.append(np.roll(example.small.planes(Window(left, top, 1, width, height)), roll, 2))
        place = example.label.place if example.label.rank is not None else None
        centres.append((place.x / SCOUT_STEP - left + roll, place.y / SCOUT_STEP - top) if place else (-99, -99))
    return map_loss(network, tiles, centres)


def map_loss(network: nn.Module, tiles: list[Pixels], centres: list[tuple[float, float]]) -> Tensor:
    """For a network that marks where something is. A tile without it has a centre far outside."""
    stacks = [np.concatenate(tiles[at : at + STACKED_TILES], 1) for at in range(0, len(tiles), STACKED_TILES)]
    maps = run(network, stacks).unflatten(2, (STACKED_TILES, -1)).transpose(1, 2).flatten(0, 1)

    x, y = (torch.tensor(centres) / SCOUT_CELL).T[:, :, None, None]
    across, down = x - torch.arange(maps.shape[3]) - 0.5, y - torch.arange(maps.shape[2])[:, None] - 0.5
    distance = torch.maximum(across.abs(), down.abs())
    near, far = distance <= 0.75, distance > 2
    present = near.flatten(1).any(1)
    peaks = maps[:, 0].masked_fill(~near, -99).flatten(1).amax(1)[present]
    strays = maps[:, 0].masked_fill(~far, -99).flatten(1).topk(4).values
    offsets = ((maps[:, 1] - across).abs() + (maps[:, 2] - down).abs())[distance <= 1.25].mean()
    return 2 * functional.softplus(-peaks).mean() + functional.softplus(strays).mean() + offsets


def _in_pixels(place: Place, picture: Picture) -> Place:
    zoom = picture.height / TILE_HEIGHT
    return Place(place.x * zoom, place.y * zoom, place.unit * zoom)


def guess_at(true: Place, rng: random.Random, reach: float, scale: float) -> Place:
    x, y = (part + rng.uniform(-reach, reach) * true.unit for part in (true.x, true.y))
    return Place(x, y, true.unit * math.exp(rng.uniform(-scale, scale)))


def _judge_loss(network: nn.Module, batch: list[Example], rng: random.Random) -> Tensor:
    patches, targets, ranks = [], [], []
    for example in batch:
        label, picture = example.label, example.small if rng.random() < 0.35 else example.legible
        assert label.place
        true = _in_pixels(label.place, picture)
        guess = guess_at(true, rng, 8, 0.36) if rng.random() < 0.45 else guess_at(true, rng, 3, 0.1)
        patches.append(picture.planes(guess.head()))
        offsets = [(true.x - guess.x) / guess.unit / 8, (true.y - guess.y) / guess.unit / 8]
        targets.append([*offsets, 8 * math.log(true.unit / guess.unit), label.opacity])
        ranks.append(-1 if label.rank is None else label.rank)
    output, rank = run(network, patches), torch.tensor(ranks)
    plate = rank >= 0
    errors = functional.smooth_l1_loss(output[plate, 1:5], torch.tensor(targets)[plate], beta=0.05, reduction="none")
    return (
        2 * functional.binary_cross_entropy_with_logits(output[:, 0], plate.float())
        + (errors * torch.tensor([1, 2, 0.7, 2])).sum(1).mean()
        + functional.cross_entropy(output[plate, 5:], rank[plate])
    )


def _bounds_loss(network: nn.Module, batch: list[Example], rng: random.Random) -> Tensor:
    patches, columns = [], []
    for example in batch:
        label = example.label
        assert label.place
        true = _in_pixels(label.place, example.legible)
        guess = guess_at(true, rng, 2, 0.06)
        patches.append(example.legible.planes(guess.strip()))
        columns.append(
            [(true.x + at * true.unit - guess.x) / guess.unit - STRIP_LEFT for at in (label.start, label.end)]
        )
    logits = run(network, patches)
    distance = torch.arange(logits.shape[2]) + 0.5 - torch.tensor(columns)[:, :, None]
    start, end = (-(distance**2) / 2).softmax(2).unbind(1)
    covered = torch.tensor([[float(example.label.covered)] for example in batch])
    ending = torch.cat([end * (1 - covered), end * covered], 1)
    return 0.5 * functional.cross_entropy(logits[:, 0], start) + functional.cross_entropy(
        logits[:, 1:].flatten(1), ending
    )


def _with_hard_cases(examples: list[Example], folder: Path) -> list[Example]:
    """On a tile of plain gameplay, the judge is shown the spot that the scout liked best."""
    scout, chosen = open_session(folder / "scout.onnx"), []
    whole = Window(0, 0, 1, TILE_WIDTH // SCOUT_STEP, TILE_HEIGHT // SCOUT_STEP)
    for example in examples:
        if example.label.place:
            chosen.append(example)
            continue
        logits = scout.run(None, {"planes": example.small.planes(whole)[None]})[0][0, 0]
        y, x = (np.add(np.unravel_index(logits.argmax(), logits.shape), 0.5) * SCOUT_CELL * SCOUT_STEP).tolist()
        chosen += [replace(example, label=Label(Place(x, y, 1)))] * (HARD_REPEATS if logits.max() > HARD_LOGIT else 1)
    return chosen


def _with_plates(examples: list[Example], _: Path) -> list[Example]:
    return [example for example in examples if example.label.rank is not None]


PLATE_LESSONS = {
    "scout": Lesson(networks.scout, _scout_loss, lambda examples, _: examples, 64, 4000, (64, 144), any_size=True),
    "judge": Lesson(networks.judge, _judge_loss, _with_hard_cases, 64, 6000, (48, 96)),
    "bounds": Lesson(networks.bounds, _bounds_loss, _with_plates, 32, 4000, (64, 304)),
}
