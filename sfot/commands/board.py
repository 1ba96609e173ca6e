"""`sfot board`: the cards of both rows, in a still image or several of one fight."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from sfot.errors import ErrorKind, ExitStatus, SfotError
from sfot.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "images", metavar="IMAGE", type=Path, nargs="+", help="a frame; several of a fight are combined"
    )


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    from sfot.cards.boards import BoardReader
    from sfot.cards.index import read_index
    from sfot.cards.rows import find_hub
    from sfot.vision.clock import ClockReader
    from sfot.vision.inference import Weights
    from sfot.vision.stills import load_picture

    if settings.cards is None:
        raise SfotError(ErrorKind.USAGE, "no card index: make one with `sfot cards`, and name it in SFOT_CARDS")
    reader, clocks = BoardReader(read_index(settings.cards)), ClockReader(Weights(settings.weights))
    for picture in map(load_picture, arguments.images):
        reader.add(picture, find_hub(clocks, picture))
    print(json.dumps(asdict(reader.boards()), separators=(",", ":")), flush=True)
    return ExitStatus.OK
