import numpy as np
import pytest

from bazaarghost_dagster.base.errors import MissingDependency
from bazaarghost_dagster.demo import drawing


def test_a_seed_fixes_the_picture():
    first, again, other = (drawing.draw_gameplay(seed, (320, 180)) for seed in (1, 1, 2))
    assert first.shape == (180, 320, 3)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_says_which_font_is_missing(monkeypatch):
    monkeypatch.setattr("sfot.vision.typeface.FOLDERS", ())
    drawing._font.cache_clear()
    with pytest.raises(MissingDependency, match="fonts-noto-core"):
        drawing.draw_matchup("Kai", "gold", 1)
