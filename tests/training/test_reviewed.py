"""What training makes of the worker's own crops. Fitting needs PyTorch, and is not run here."""

import base64
import random

import cv2
import pytest
from PIL import Image

from sfot.evaluate import evaluate
from sfot.labels import read_labels
from sfot.profiles import Profile
from sfot.settings import Settings
from sfot.vision.bounds import BoundsFinder
from sfot.vision.geometry import RANKS
from sfot.vision.stills import StillReader
from tests.support.screens import board, picture, screen
from training.artwork import Artwork
from training.examples import DRAWN_ZOOM, real_tile
from training.reviewed import real_crops


@pytest.fixture(scope="module")
def reader():
    return StillReader(Settings(evidence=True), Profile())


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory, reader):
    folder = tmp_path_factory.mktemp("reviewed")
    (folder / "a.jpg").write_bytes(base64.b64decode(reader.read(picture(screen("Sir_Ghost99", "legend"))).evidence))
    Image.fromarray(board()[340:408, 500:788]).save(folder / "b.jpg")
    Image.fromarray(screen("Kai")).save(folder / "c.png")
    (folder / "labels.tsv").write_text("a.jpg\tlegend\tSir_Ghost99\tcomplete\nc.png\tgold\tKai\tcomplete\n")
    return read_labels(folder)


def test_the_same_folder_is_scored(reviewed, reader):
    (totals,) = evaluate(reviewed, reader)

    assert (totals["images"], totals["plates"], totals["names_exact"], totals["precision"]) == (3, 2, 1, 1)


def test_a_tile_shows_what_its_label_says(reviewed, reader, tmp_path):
    (tmp_path / "gameplay").mkdir()
    Image.fromarray(board()).save(tmp_path / "gameplay/board.png")
    crop, removed, from_frame = real_crops(reviewed, reader)

    assert [each.label.rank for each in (crop, removed, from_frame)] == [
        RANKS.index("legend"),
        None,
        RANKS.index("gold"),
    ]
    for each in (crop, from_frame):
        tile, label = real_tile(each, Artwork(tmp_path, held_out=False), random.Random(1))
        shown = picture(cv2.resize(tile, None, fx=1 / DRAWN_ZOOM, fy=1 / DRAWN_ZOOM, interpolation=cv2.INTER_AREA))
        place = reader.locate(shown)[0].place
        bounds = BoundsFinder().find(shown, label.place, None)

        assert (place.x, place.y) == pytest.approx((label.place.x, label.place.y), abs=2)
        assert (bounds.start, bounds.end) == pytest.approx((label.start, label.end), abs=4)
