import cv2
import numpy as np
import pytest
from PIL import Image

from sfot.labels import read_labels
from sfot.profiles import Profile
from sfot.settings import Settings
from sfot.vision.stills import StillReader, load_picture
from tests.support.screens import covered, picture, screen

READER = StillReader(Settings(), Profile())


@pytest.mark.parametrize("zoom", [0.75, 1, 2.25])
@pytest.mark.parametrize("margin", [0, 25, 70])
def test_reads_a_crop_of_any_size(zoom, margin):
    crop = screen("Marlowe")[350 - margin : 404 + margin, 530 - margin : 730 + margin]
    found = READER.read(picture(cv2.resize(crop, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)))
    assert (found.name, found.state, found.rank) == ("Marlowe", "complete", "gold")


@pytest.mark.parametrize("right", [655, 661, 668, 674])
def test_a_crop_that_cuts_the_name_gives_its_start(right):
    found = READER.read(picture(screen("Grandmother")[345:410, 510:right]))
    assert found.state == "partial"
    assert found.name in ("Gran", "Grand", "Grandm", "Grandmo")


def test_a_plate_whose_name_is_hidden_is_unreadable():
    found = READER.read(picture(covered(screen("Grandmother"), 586)))
    assert (found.name, found.state, found.rank) == (None, "unreadable", "gold")


def test_a_frame_is_not_taken_for_a_crop_of_the_streamers_own_plate():
    assert READER.read(picture(covered(screen("Kai"), 430))) is None


@pytest.mark.parametrize("shape", [(1, 1), (3, 90), (2000, 3), (55, 55)], ids=str)
def test_finds_nothing_in_odd_shapes(shape):
    assert READER.read(picture(np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8))) is None


@pytest.mark.parametrize("zoom", [0.75, 1, 2.25])
def test_reads_the_real_plates(footage, zoom):
    for path, label in read_labels(footage / "plates").items():
        rgb = cv2.resize(
            np.array(Image.open(path).convert("RGB")), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
        )
        found = READER.read(picture(rgb))
        assert (found.name, found.state, found.rank) == (label.name, "complete", label.rank)


def test_real_gameplay_gives_nothing(footage):
    assert [path.name for path in (footage / "gameplay").iterdir() if READER.read(load_picture(path))] == []
