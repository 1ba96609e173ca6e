"""`sfot eval`: how well the worker does on the operator's own frames."""

import argparse
import json
from pathlib import Path

from sfot.errors import ExitStatus
from sfot.labels import read_labels
from sfot.profiles import Profile
from sfot.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "images and labels.tsv, whose lines are FILE, RANK and optionally NAME and STATE"
    parser.add_argument("folder", metavar="FOLDER", type=Path, help=meaning)


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    from sfot.evaluate import evaluate
    from sfot.vision.stills import StillReader

    reader = StillReader(settings, Profile.from_file(settings.profile))
    for line in evaluate(read_labels(arguments.folder), reader):
        print(json.dumps(line, separators=(",", ":")), flush=True)
    return ExitStatus.OK
