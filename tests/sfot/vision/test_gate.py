import cv2
import numpy as np
import pytest
from PIL import Image

from bazaarghost_dagster.demo.drawing import draw_gameplay, draw_matchup
from sfot.errors import SfotError
from sfot.profiles import Profile
from sfot.vision.gate import Gate
from sfot.vision.geometry import RANKS
from tests.support.screens import SIZE, board, covered, moved, picture, screen

GATE, PROFILE = Gate(), Profile()


def find(rgb, profile=PROFILE):
    return GATE.find(picture(rgb), profile, profile.plate_threshold)


@pytest.mark.parametrize("height", [160, 480, 1080])
@pytest.mark.parametrize("rank", RANKS)
def test_finds_the_plate_and_its_rank_at_any_size(rank, height):
    plate = find(draw_matchup("Marlowe", rank, height, (height * 16 // 9, height)))
    assert plate.rank == rank
    assert plate.place.y / height == pytest.approx(0.785, abs=0.005)
    assert plate.place.unit * 480 / height == pytest.approx(1, abs=0.08)


def test_ignores_tooltips():
    assert [seed for seed in range(12) if find(draw_gameplay(seed, SIZE))] == []


def test_ignores_the_streamers_own_plate():
    assert find(covered(screen("Kai"), 430)) is None


def test_looks_only_in_the_profiles_region():
    high = moved(screen("Kai"), 0, -250)
    assert find(high) is None
    assert find(high, Profile(region=(0.5, 0.1, 1, 0.4))).rank == "gold"


def test_finds_a_fading_plate_and_tells_that_it_is():
    solid, fading = (find(cv2.addWeighted(screen("Kai"), share, board(), 1 - share, 0)) for share in (1, 0.5))
    assert fading.opacity < solid.opacity - 0.1


def test_finds_nothing_anywhere_in_real_gameplay(footage):
    everywhere = Profile(region=(0, 0, 1, 1))
    paths = sorted((footage / "gameplay").iterdir())
    assert [path.name for path in paths if find(np.array(Image.open(path).convert("RGB")), everywhere)] == []


def test_refuses_an_emblem_folder_without_emblems(tmp_path):
    with pytest.raises(SfotError, match="emblem folder"):
        find(screen("Kai"), Profile(emblems=str(tmp_path)))
