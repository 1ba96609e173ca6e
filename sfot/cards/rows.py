"""Where the two rows of cards lie in a picture. Lengths are in units, as in `vision.geometry`."""

import math
from dataclasses import dataclass

import numpy as np

from sfot.cards.art import ART_HEIGHT, SLOT, TOP, compared_width, resized
from sfot.cards.records import SLOTS, Placed
from sfot.profiles import Profile
from sfot.vision.clock import ClockReader
from sfot.vision.geometry import FRAME_HEIGHT, Place
from sfot.vision.picture import Picture, Pixels, Window

FRAME_WIDTH = FRAME_HEIGHT * 16 / 9
HUB_X, HUB_Y = 130.5, 243.9  # the clock's, where the game fills a 16:9 frame
SLOT_WIDTH = 50.1
UPPER, LOWER = -55.0, 51.2  # the middle of the art, below the hub
STRETCHED, SAME_PLACE = 0.025, 2  # a share of the width; units
GAME_SCALES = (1, 0.67, 1.5, 0.45, 2.2, 0.3)  # of a game that fills the picture, the likeliest first
SMALLEST_SCALE, SMALLEST_UNIT = 0.1, 0.25  # of the picture's height, and in pixels; less would be a vast search

# Samples kept around the slots and the art, in which to look for a card that lies a little off.
MARGIN = 12
ROW_WIDTH, ROW_HEIGHT = SLOTS * SLOT + 2 * MARGIN, ART_HEIGHT + 2 * MARGIN
COLOUR_STEP = 3  # samples a pixel of `Row.planes`


@dataclass(frozen=True)
class Row:
    """A row's picture on the grid of `art`, with `MARGIN` all round, after shrinking by `zoom` about its middle."""

    luma: Pixels
    planes: Pixels  # Y, Cb and Cr, shaped (height, width, 3)
    zoom: float

    def corner(self, place: Placed) -> tuple[int, int]:
        """The left and top of the part of a card that is compared."""
        from_middle = (place.slot + (place.size - SLOTS) / 2) * SLOT / self.zoom
        return round((ROW_WIDTH - compared_width(place.size)) / 2 + from_middle), MARGIN + TOP


@dataclass(frozen=True)
class RowPlace:
    middle: Place
    stretch: float  # across

    def cut(self, picture: Picture, zoom: float = 1) -> Row:
        step, width = SLOT_WIDTH / SLOT * self.middle.unit * zoom, round(ROW_WIDTH * self.stretch)
        left, top = self.middle.x - width / 2 * step, self.middle.y - ROW_HEIGHT / 2 * step
        luma = picture.grey(Window(left, top, step, width, ROW_HEIGHT))
        small = Window(left, top, step * COLOUR_STEP, width // COLOUR_STEP, ROW_HEIGHT // COLOUR_STEP)
        planes = np.dstack(list(picture.planes(small)))
        return Row(resized(luma, ROW_WIDTH, ROW_HEIGHT), resized(planes, ROW_WIDTH // COLOUR_STEP, small.height), zoom)


def find_hub(clocks: ClockReader, picture: Picture) -> Place | None:
    """The clock of a still, in which the game may lie anywhere."""
    filling = min(1, picture.width / picture.height * FRAME_HEIGHT / FRAME_WIDTH)
    smallest = max(SMALLEST_SCALE, SMALLEST_UNIT * FRAME_HEIGHT / picture.height)
    for scale in (filling * share for share in GAME_SCALES if filling * share >= smallest):
        # A profile's region is the plate's, which lies right of the clock and below it.
        if found := clocks.find(picture, Profile(region=(0, 0, 2, 2), scale=scale)):
            return found[1]
    return None


def place_rows(picture: Picture, hub: Place | None) -> tuple[RowPlace, RowPlace]:
    """The upper and the lower. Without a clock, the game is taken to be centred and as tall as the picture."""
    unit = picture.height / FRAME_HEIGHT
    stretch = picture.width / unit / FRAME_WIDTH
    filling = Place(HUB_X * unit * stretch, HUB_Y * unit, unit)
    if hub is None:
        hub, stretch = Place(picture.width / 2 - (FRAME_WIDTH / 2 - HUB_X) * unit, filling.y, unit), 1
    elif abs(stretch - 1) > STRETCHED and math.dist((hub.x, hub.y), (filling.x, filling.y)) < SAME_PLACE * unit:
        hub = filling  # a 16:9 game, stretched to fill another shape
    else:
        stretch = 1
    x = hub.x + (FRAME_WIDTH / 2 - HUB_X) * hub.unit * stretch
    upper, lower = (RowPlace(Place(x, hub.y + down * hub.unit, hub.unit), stretch) for down in (UPPER, LOWER))
    return upper, lower
