"""Real plates that a person has reviewed, from a folder that `sfot eval` takes."""

import sys
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from sfot import labels
from sfot.vision.bounds import BoundsFinder
from sfot.vision.geometry import RANKS, Place
from sfot.vision.picture import Picture
from sfot.vision.stills import StillReader, load_picture
from sfot.vision.verdict import CROP_BOX
from training.artwork import HELD_OUT_EVERY
from training.examples import Label, RealCrop
from training.plates import GAME

_PAST_LAST_LETTER = 3  # units from the visible start of a name to the cover's edge, on average

Labels = Mapping[Path, labels.Label | None]


def split(reviewed: Labels) -> tuple[Labels, Labels]:
    """Those to learn from, and those held out. By the file's name, so that a later export holds out the same."""
    held_out = {path for path in reviewed if zlib.crc32(path.name.encode()) % HELD_OUT_EVERY == 0}
    return (
        {path: label for path, label in reviewed.items() if path not in held_out},
        {path: label for path, label in reviewed.items() if path in held_out},
    )


def real_crops(reviewed: Labels, reader: StillReader) -> Iterator[RealCrop]:
    """A reviewer gives no places. The emblem's is where the worker cut the crop, and the name's length follows."""
    bounds = BoundsFinder()
    for path, label in reviewed.items():
        picture = load_picture(path)
        place = _place_in(picture, reader)
        if label and not (place and label.rank):
            print(f"skipped {path.name}: {'it has no rank' if place else 'no plate is found in it'}", file=sys.stderr)
        elif place:
            taught = _taught(label, picture, place, bounds) if label else Label()
            yield RealCrop(picture.rgb(place.window(*CROP_BOX)), taught)


def _place_in(picture: Picture, reader: StillReader) -> Place | None:
    left, top, *size = CROP_BOX
    if [picture.width, picture.height] == size:
        return Place(-left, -top, 1)
    plate, _ = reader.locate(picture)
    return plate.place if plate else None


def _taught(label: labels.Label, picture: Picture, place: Place, finder: BoundsFinder) -> Label:
    found = finder.find(picture, place, None)
    rank = next(number for number, rank in enumerate(RANKS) if rank == label.rank)
    taught = Label(rank=rank, start=found.start, end=found.end, covered=found.covered)
    if not label.name:
        return taught
    end = found.start + GAME.width(label.name)
    if label.state == "complete":
        return replace(taught, end=end, covered=False)
    return replace(
        taught, end=found.end if found.covered and found.end >= end else end + _PAST_LAST_LETTER, covered=True
    )
