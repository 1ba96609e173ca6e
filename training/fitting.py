"""Fits one network and writes it as ONNX."""

import random
import sys
from pathlib import Path
from typing import Any

import torch

from training.lessons import Lesson

REPORT_EVERY = 250


def fit(name: str, lesson: Lesson, examples: list[Any], out: Path, effort: float) -> None:
    rng = random.Random(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = lesson.build().to(memory_format=torch.channels_last)
    suitable, steps = lesson.select(examples, out), round(lesson.steps * effort)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    total = 0.0
    for step in range(1, steps + 1):
        loss = lesson.loss(network, rng.sample(suitable, lesson.batch), rng)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        total += loss.item()
        if step % REPORT_EVERY == 0:
            print(f"{name}: step {step} of {steps}, loss {total / REPORT_EVERY:.4f}", file=sys.stderr)
            total = 0

    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 3, *lesson.input_size, dtype=torch.uint8),),
        out / f"{name}.onnx",
        input_names=["planes"],
        dynamic_axes={"planes": {2: "height", 3: "width"}} if lesson.any_size else None,
        dynamo=False,
    )
