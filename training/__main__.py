"""Train the worker's networks on composites of real footage. Needs `pip install torch onnx`."""

import argparse
import os
from functools import partial
from pathlib import Path

import cv2

from sfot.weights import BUILT_IN
from training.artwork import Artwork
from training.clock_examples import make_clock_examples
from training.examples import make_examples

PLATE_SETS = ((4000, 0), (28000, 1))  # size and seed
CLOCK_SETS = ((20000, 0), (20000, 1))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--footage", type=Path, default=os.environ.get("BAZAARGHOST_FOOTAGE"))
    parser.add_argument("--out", type=Path, default=BUILT_IN)
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of steps")
    parser.add_argument("--only", choices=("plate", "clock"), help="train the networks of this alone")
    arguments = parser.parse_args()
    if not arguments.footage:
        parser.error("set BAZAARGHOST_FOOTAGE or give --footage")

    from training.clock_lessons import CLOCK_LESSONS
    from training.fitting import fit
    from training.lessons import PLATE_LESSONS

    cv2.setNumThreads(1)
    arguments.out.mkdir(parents=True, exist_ok=True)
    subjects = {
        "plate": (PLATE_LESSONS, PLATE_SETS, partial(make_examples, Artwork(arguments.footage, held_out=False))),
        "clock": (CLOCK_LESSONS, CLOCK_SETS, partial(make_clock_examples, arguments.footage)),
    }
    for lessons, sets, make in [subjects[arguments.only]] if arguments.only else subjects.values():
        examples = [example for size, seed in sets for example in make(size, seed)]
        for name, lesson in lessons.items():
            fit(name, lesson, examples, arguments.out, arguments.effort)


if __name__ == "__main__":
    main()
