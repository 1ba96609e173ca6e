"""How each of the clock's networks is shown a batch of examples, and what its mistakes cost.

A covered part keeps its true label. The network cannot know it, and so learns to be unsure there.
"""

import math
import random
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sfot.game import FIGHT_HOUR, FULL_PRESTIGE, LAST_DAY, MOST_WINS
from sfot.vision.geometry import FINDER_STEP, Place
from sfot.vision.picture import Picture, Window
from training import networks
from training.clock_examples import TILE, ClockExample
from training.lessons import Lesson, guess_at, map_loss, run


def _seen(example: ClockExample, rng: random.Random, small_share: float) -> tuple[Picture, Place]:
    picture = example.small if rng.random() < small_share else example.legible
    zoom, place = picture.height / TILE, example.place
    return picture, Place(place.x * zoom, place.y * zoom, place.unit * zoom)


def _finder_loss(network: nn.Module, batch: list[ClockExample], rng: random.Random) -> Tensor:
    tiles, centres, side = [], [], TILE // FINDER_STEP
    for example in batch:
        picture, place = _seen(example, rng, 0.6)
        step = picture.height / side * rng.uniform(0.94, 1.06)
        left, top, roll = rng.uniform(-3, 3) * step, rng.uniform(-6, 6) * step, rng.randint(-9, 9)
        tiles.append(np.roll(picture.planes(Window(left, top, step, side, side)), roll, 2))
        centres.append(((place.x - left) / step + roll, (place.y - top) / step) if example.face else (-99, -99))
    return map_loss(network, tiles, centres)


def _dial_loss(network: nn.Module, batch: list[ClockExample], rng: random.Random) -> Tensor:
    patches, targets = [], []
    for example in batch:
        picture, true = _seen(example, rng, 0.55)
        guess = guess_at(true, rng, 8, 0.45) if rng.random() < 0.35 else guess_at(true, rng, 2.5, 0.1)
        if not example.face:
            guess = guess_at(guess, rng, rng.choice([0, 30]), 0.3)
        patches.append(picture.planes(guess.clock_part("dial")))
        offsets = [(true.x - guess.x) / guess.unit / 8, (true.y - guess.y) / guess.unit / 8]
        targets.append([*offsets, 4 * math.log(true.unit / guess.unit)])
    output, hours = run(network, patches), torch.tensor([each.face.hour if each.face else -1 for each in batch])
    clock = hours >= 0
    errors = functional.smooth_l1_loss(output[clock, 1:4], torch.tensor(targets)[clock], beta=0.03, reduction="none")
    return (
        functional.binary_cross_entropy_with_logits(output[:, 0], clock.float())
        + 1.5 * errors.sum(1).mean()
        + functional.cross_entropy(output[clock, 4:], hours[clock])
    )


def _part_loss(part: str, network: nn.Module, batch: list[ClockExample], rng: random.Random) -> Tensor:
    views = (_seen(example, rng, 0.08 if part == "day" else 0.3) for example in batch)
    logits = run(network, [picture.planes(guess_at(true, rng, 1.3, 0.04).clock_part(part)) for picture, true in views])
    values = torch.tensor([getattr(example.face, part) for example in batch])
    if part == "prestige":
        distance = torch.arange(FULL_PRESTIGE + 1) - values[:, None] * FULL_PRESTIGE
        distance[:, 0] = 9 * (values > 0)  # a sliver is not an empty bar
        distance[values == 0, 1:] = 9
        return functional.cross_entropy(logits, (-2 * distance**2).softmax(1))
    return functional.cross_entropy(logits, values.where(values <= LAST_DAY, 0))


def _everything(examples: list[ClockExample], _: Path) -> list[ClockExample]:
    return examples


def _with_clocks(examples: list[ClockExample], _: Path) -> list[ClockExample]:
    return [example for example in examples if example.face]


def _lesson(part: str, outputs: int, steps: int) -> Lesson:
    window = Place(0, 0, 1).clock_part(part)
    size, is_dial = (window.height, window.width), part == "dial"
    build = partial(networks.clock_part, size, outputs, 16 if is_dial else 24)
    loss, select = (_dial_loss, _everything) if is_dial else (partial(_part_loss, part), _with_clocks)
    return Lesson(build, loss, select, 64, steps, size)


CLOCK_LESSONS = {
    "clock-finder": Lesson(networks.scout, _finder_loss, _everything, 64, 2500, (64, 64), any_size=True),
    # The logit of a clock, x and y offsets in 8 units, 4 log scale, and a logit for each hour.
    "clock-dial": _lesson("dial", 4 + FIGHT_HOUR + 1, 9000),
    "clock-day": _lesson("day", LAST_DAY + 1, 7000),  # 0 is anything else
    "clock-wins": _lesson("wins", MOST_WINS + 1, 7000),
    "clock-prestige": _lesson("prestige", FULL_PRESTIGE + 1, 5000),
}
