"""Train the worker's networks on composites of real footage. Needs `pip install torch onnx`."""

import argparse
import json
import os
import sys
from functools import partial
from pathlib import Path

import cv2

from sfot.errors import SfotError
from sfot.evaluate import evaluate
from sfot.labels import read_labels
from sfot.profiles import Profile
from sfot.settings import Settings
from sfot.vision.stills import StillReader
from sfot.weights import BUILT_IN
from training import reviewed
from training.artwork import Artwork
from training.clock_examples import make_clock_examples
from training.examples import make_examples

PLATE_SETS = ((4000, 0), (28000, 1))  # size and seed
CLOCK_SETS = ((20000, 0), (20000, 1))
LEAST_EFFORT = 0.01  # less would leave too few examples for a batch


def main() -> None:
    arguments = _arguments()
    to_learn, held_out = reviewed.split(read_labels(arguments.reviewed) if arguments.reviewed else {})
    crops = list(reviewed.real_crops(to_learn, _reader(None)))
    if arguments.reviewed:
        print(f"learning from {len(crops)} reviewed crops, and holding out {len(held_out)}", file=sys.stderr)

    from training.clock_lessons import CLOCK_LESSONS
    from training.fitting import fit
    from training.lessons import PLATE_LESSONS

    cv2.setNumThreads(1)
    arguments.out.mkdir(parents=True, exist_ok=True)
    _print_score("built-in", None, held_out)
    artwork = Artwork(arguments.footage, held_out=False)
    subjects = {
        "plate": (PLATE_LESSONS, PLATE_SETS, partial(make_examples, artwork, real=crops)),
        "clock": (CLOCK_LESSONS, CLOCK_SETS, partial(make_clock_examples, arguments.footage)),
    }
    for lessons, sets, make in [subjects[arguments.only]] if arguments.only else subjects.values():
        examples = [example for size, seed in sets for example in make(round(size * min(1, arguments.effort)), seed)]
        for name, lesson in lessons.items():
            fit(name, lesson, examples, arguments.out, arguments.effort)
    _print_score("new", arguments.out, held_out)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    add = parser.add_argument
    add("--footage", type=Path, default=os.environ.get("BAZAARGHOST_FOOTAGE"), help="with gameplay/ and emblems/")
    add("--reviewed", type=Path, metavar="FOLDER", help="real plates, labelled as for `sfot eval`")
    add("--out", type=Path, help="a folder for SFOT_WEIGHTS (default: over the built-in weights)")
    add("--effort", type=float, default=1, help="multiplies the number of steps, and below 1 that of examples")
    add("--only", choices=("plate", "clock"), help="train the networks of this alone (default with --reviewed: plate)")
    arguments = parser.parse_args()
    if not arguments.footage:
        parser.error("set BAZAARGHOST_FOOTAGE or give --footage")
    if missing := [name for name in ("gameplay", "emblems") if not (arguments.footage / name).is_dir()]:
        parser.error(f"{arguments.footage} has no folder {missing[0]}")
    if not arguments.effort >= LEAST_EFFORT:
        parser.error(f"--effort must be at least {LEAST_EFFORT}")
    if arguments.reviewed and (arguments.only == "clock" or not arguments.out):
        parser.error("--reviewed trains the plate's networks, and needs --out")
    arguments.only = "plate" if arguments.reviewed else arguments.only
    arguments.out = arguments.out or BUILT_IN
    return arguments


def _reader(weights: Path | None) -> StillReader:
    return StillReader(Settings(weights=weights), Profile())


def _print_score(name: str, weights: Path | None, held_out: reviewed.Labels) -> None:
    """The last line of `sfot eval`, on the crops that training does not see."""
    if held_out:
        *_, totals = evaluate(held_out, _reader(weights))
        print(json.dumps({"weights": name} | totals), flush=True)


if __name__ == "__main__":
    try:
        main()
    except SfotError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
