"""Where the scout's frames are cut into appearances of a plate."""

from dataclasses import replace
from itertools import cycle

import pytest

from sfot.layout import Layout
from sfot.profiles import Profile
from sfot.sightings import PlateAppearance, find_appearances
from sfot.vision.gate import Gate
from tests.sfot.stills_video import StillsVideo
from tests.support.screens import board, screen


class WaveringGate(Gate):
    errors = cycle([0.97, 1.03])

    def find(self, picture, profile, threshold):
        plate = super().find(picture, profile, threshold)
        return plate and replace(plate, place=replace(plate.place, unit=plate.place.unit * next(self.errors)))


@pytest.mark.parametrize(("second", "times"), [("Zimerfrgh", [[2, 4, 6, 8]]), ("Wodoghyax", [[2, 4], [6, 8]])])
def test_another_name_begins_an_appearance_and_another_guess_of_the_size_does_not(second, times):
    video = StillsVideo(12, {0: board(), 1: screen("Zimerfrgh"), 5: screen(second), 9: board()})
    items = find_appearances(video.scout.keyframes(0, 12, cadence=2), Layout(WaveringGate(), Profile()), until=12)

    assert [item.times for item in items if isinstance(item, PlateAppearance)] == times
