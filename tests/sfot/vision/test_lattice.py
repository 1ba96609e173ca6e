from itertools import accumulate

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sfot.settings import NAME_CHARACTERS
from sfot.vision.fit import TRUST
from sfot.vision.glyphs import Alphabet, Look
from sfot.vision.lattice import place_letters, spell
from sfot.vision.typeface import find_font

ALPHABET = Alphabet(find_font(None), NAME_CHARACTERS)
GLYPHS = ALPHABET.glyphs(Look())


def drawn(text):
    letters = ALPHABET.spell(text)
    *pens, end = accumulate(GLYPHS.advances[letters].tolist(), initial=12)
    return GLYPHS.draw(letters, pens, end + 12), pens


@settings(max_examples=40)
@given(st.text(NAME_CHARACTERS, min_size=1, max_size=13))
def test_spells_any_noisy_drawing(text):
    line, pens = drawn(text)
    line = line + np.random.default_rng(0).normal(0, 0.1, line.shape).astype(np.float32)
    # A thin mark that touches its neighbour, as in `o-` or `g_`, needs an engine's word.
    opinions = [] if text.isalnum() else [ALPHABET.spell(text)]
    assert spell(GLYPHS, line, opinions, TRUST * len(opinions)).letters == ALPHABET.spell(text)
    assert np.abs(np.subtract(place_letters(GLYPHS, line, ALPHABET.spell(text)), pens)).max() <= 2


def test_the_pixels_overrule_an_engine():
    assert spell(GLYPHS, drawn("Il_rn0")[0], [ALPHABET.spell("llmO")], 1.5).letters == ALPHABET.spell("Il_rn0")


def test_an_engine_settles_what_the_pixels_cannot_and_the_margin_shows_it():
    line = (drawn("Kac")[0][:, :130] + drawn("Kae")[0][:, :130]) / 2
    for opinion in ("Kac", "Kae"):
        spelling = spell(GLYPHS, line, [ALPHABET.spell(opinion)], 1.5)
        assert spelling.letters == ALPHABET.spell(opinion)
        assert spelling.margins[2] < 2 < spelling.margins[0]


def test_an_empty_line_spells_nothing():
    assert spell(GLYPHS, np.zeros_like(drawn("Kai")[0]), [], 0).letters == []
