"""Train the worker's networks from composites of real gameplay and emblems. Needs `pip install torch onnx`."""

import argparse
import os
from pathlib import Path

import cv2

from sfot.vision.inference import WEIGHTS
from training.artwork import Artwork
from training.examples import make_examples

SETS = ((4000, 0), (28000, 1))  # size and seed


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--footage", type=Path, default=os.environ.get("BAZAARGHOST_FOOTAGE"))
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of steps")
    arguments = parser.parse_args()
    if not arguments.footage:
        parser.error("set BAZAARGHOST_FOOTAGE or give --footage")

    from training.fitting import fit
    from training.lessons import LESSONS

    cv2.setNumThreads(1)
    arguments.out.mkdir(parents=True, exist_ok=True)
    artwork = Artwork(arguments.footage, held_out=False)
    examples = [example for size, seed in SETS for example in make_examples(artwork, size, seed)]
    for name in LESSONS:
        fit(name, examples, arguments.out, arguments.effort)


if __name__ == "__main__":
    main()
