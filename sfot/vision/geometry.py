"""Where a plate's parts and the clock's lie. Lengths are in units: the pixels of a 480p frame that the game fills."""

from dataclasses import dataclass

from sfot.records import Rank
from sfot.vision.picture import Window

FRAME_HEIGHT = 480
FONT_SIZE = 21.5
TRACKING = -0.4  # the game sets letters this much closer than the font does, and does not kern them
BASELINE = 8  # below the plate's centre line
RANKS: tuple[Rank, ...] = ("bronze", "silver", "gold", "diamond", "legend")

SCOUT_STEP = 3  # units a sample: the scout sees every rendition as 160p
SCOUT_CELL = 4  # samples a cell of its map
STRIP_LEFT = 16  # the strip that holds the name begins inside the emblem

FINDER_STEP = 4  # as SCOUT_STEP, for the network that finds the clock
# What each of the clock's networks is shown: left, top, width and height from the hub, and samples a unit.
CLOCK_PARTS = {
    "dial": (-48, -64, 96, 128, 1 / 2),
    "day": (-12, -33.5, 24, 24, 4 / 3),
    "wins": (-26, -57, 64, 24, 1),
    "prestige": (-26, 30, 64, 24, 1),
}


@dataclass(frozen=True)
class Place:
    """The centre of a plate's emblem, or the clock's hub, in the pixels of a frame; and the pixels in one unit."""

    x: float
    y: float
    unit: float

    def window(self, left: float, top: float, width: float, height: float, *, zoom: float = 1) -> Window:
        """A box given in units from the centre, with `zoom` samples a unit."""
        x, y = self.x + left * self.unit, self.y + top * self.unit
        return Window(x, y, self.unit / zoom, round(width * zoom), round(height * zoom))

    def head(self) -> Window:
        """The emblem and the first letters: what tells a plate from a tooltip."""
        return self.window(-44, -36, 144, 72, zoom=2 / 3)

    def strip(self) -> Window:
        """Room for the longest name, with enough above and below to show the edge of a webcam."""
        return self.window(STRIP_LEFT, -32, 304, 64)

    def clock_part(self, name: str) -> Window:
        left, top, width, height, zoom = CLOCK_PARTS[name]
        return self.window(left, top, width, height, zoom=zoom)
