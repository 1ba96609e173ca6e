"""`sfot clock`: the day, the hour and the streamer's wins in a still image."""

import argparse
import json
from pathlib import Path

from sfot.errors import ExitStatus
from sfot.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", metavar="IMAGE", type=Path, help="a whole frame, or any crop that holds the clock")


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    from sfot.vision.clock import ClockReader
    from sfot.vision.inference import Weights
    from sfot.vision.stills import load_picture

    if clock := ClockReader(Weights(settings.weights)).read_still(load_picture(arguments.image)):
        print(json.dumps({"type": "clock", "day": clock.day, "hour": clock.hour, "wins": clock.wins}), flush=True)
    return ExitStatus.OK
