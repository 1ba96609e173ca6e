import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sfot.times import parse_time


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 59))
def test_the_three_forms_agree(hours, minutes, seconds):
    total = hours * 3600 + minutes * 60 + seconds
    forms = [str(total), f"{hours}h{minutes}m{seconds}s", f"{hours}:{minutes:02}:{seconds:02}"]

    assert [parse_time(form) for form in forms] == [total] * 3


@pytest.mark.parametrize(("text", "seconds"), [("1.5", 1.5), ("2H", 7200), ("90m", 5400), ("90:00.5", 5400.5)])
def test_short_forms(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize("text", ["", "-1", "nan", "1e3", "1:60", "1:60:00", "3s2m", "1:2:3:4", "soon"])
def test_refusals(text):
    with pytest.raises(ValueError, match="is not a time"):
        parse_time(text)


@given(st.text("0123456789:.hms -", max_size=12))
def test_any_text_gives_seconds_or_is_refused(text):
    with contextlib.suppress(ValueError):
        assert 0 <= parse_time(text) < 1e13
