"""`sfot read`: the opponent's name in a still image."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from sfot.errors import ExitStatus
from sfot.profiles import Profile
from sfot.records import BOARD_FIELDS
from sfot.settings import Settings

_OF_VIDEO_ONLY = ("time", "chunk", "day", "wins", "winner", "decided", *BOARD_FIELDS)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", metavar="IMAGE", type=Path, help="a whole frame, or a crop of a plate")


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    from sfot.vision.stills import StillReader, load_picture

    picture = load_picture(arguments.image)
    if detection := StillReader(settings, Profile.from_file(settings.profile)).read(picture):
        line = {key: value for key, value in asdict(detection).items() if key not in _OF_VIDEO_ONLY}
        print(json.dumps(line, separators=(",", ":")), flush=True)
    return ExitStatus.OK
