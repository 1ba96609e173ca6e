"""A staged patch of the game: in drawn pictures and videos, the plates move and their emblems change colour."""

from contextlib import contextmanager
from unittest import mock

from bazaarghost_dagster.demo import drawing

MOVED = (-0.07, -0.6)


@contextmanager
def after_the_patch(spared=()):
    """The plates of the `spared` names stay as they were."""
    usual = drawing._plate

    def plate(pen, centre, name, colours, tracking):
        moved = centre[0] + MOVED[0] * drawing.WIDTH, centre[1] + MOVED[1] * drawing.HEIGHT
        recoloured = drawing.EmblemColours(*((255 - green, 255 - blue, 255 - red) for red, green, blue in colours))
        if name in spared:
            return usual(pen, centre, name, colours, tracking)
        with mock.patch.object(drawing, "PLATE", (14, 30, 74)):
            return usual(pen, moved, name, recoloured, tracking)

    with mock.patch.object(drawing, "_plate", plate):
        yield


def emblem_of(name):
    """Its centre after the patch, in shares of the frame."""
    return 0.76 + MOVED[0] - (drawing.name_width(name) / 2 + 39) / drawing.WIDTH, 0.785 + MOVED[1]
