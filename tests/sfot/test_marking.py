from dataclasses import replace

import cv2
import numpy as np
import pytest

from bazaarghost_dagster.demo.drawing import draw_matchup
from sfot.errors import SfotError
from sfot.marking import Marker
from sfot.profiles import Profile
from sfot.settings import Settings
from sfot.vision.picture import Picture
from tests.support.patch import MOVED, after_the_patch, emblem_of

SIZE = (852, 480)


@pytest.fixture(scope="module")
def marker():
    return Marker(Settings())


def frame(name, rank, *, patched=True, scale=1):
    with after_the_patch(spared=() if patched else (name, "You")):
        rgb = draw_matchup(name, rank, 1, SIZE)
    whole, game = np.zeros_like(rgb), cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    whole[: game.shape[0], : game.shape[1]] = game
    return Picture.from_rgb(whole)


def read(marker, profile, *arguments, **options):
    found = marker.read(frame(*arguments, **options), profile)
    return found and (found.name, found.rank)


@pytest.fixture(scope="module")
def mended(marker):
    """Marked four pixels right of the emblem's centre, and six above."""
    x, y = emblem_of("Kai")
    return marker.mark(frame("Kai", "silver"), Profile(), "silver", x + 0.005, y - 0.012, is_patch=True)


def test_a_rough_mark_gives_the_move_and_a_template_that_read_other_names(marker, mended):
    assert read(marker, Profile(), "Grandmother", "silver") is None
    assert mended.moved == pytest.approx(MOVED, abs=0.004)
    assert read(marker, Profile.from_json(mended.to_json()), "Grandmother", "silver") == ("Grandmother", "silver")


def test_a_plate_from_before_the_patch_is_still_read(marker, mended):
    assert read(marker, mended, "Kai", "gold", patched=False) == ("Kai", "gold")


def test_an_emblem_that_was_not_marked_never_gets_anothers_rank(marker, mended):
    assert read(marker, replace(mended, emblem_threshold=0.5), "Kai", "diamond") == ("Kai", None)


def test_an_inset_that_is_marked_before_a_patch_follows_it(marker, mended):
    x, y = (0.7 * (share - moved) for share, moved in zip(emblem_of("Marlowe"), MOVED, strict=True))
    inset = frame("Marlowe", "gold", patched=False, scale=0.7)
    own = marker.mark(inset, Profile(), "gold", x, y, is_patch=False)
    assert (own.scale, own.templates) == (pytest.approx(0.7, abs=0.04), {})
    both = replace(own, moved=mended.moved, templates=mended.templates)
    assert read(marker, both, "Kai", "silver", scale=0.7) == ("Kai", "silver")
    with pytest.raises(SfotError, match="inset"):
        marker.mark(inset, Profile(), "gold", x, y, is_patch=True)
