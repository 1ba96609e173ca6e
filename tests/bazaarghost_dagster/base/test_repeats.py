import pytest

from bazaarghost_dagster.base.repeats import counted_name, repeating_names


@pytest.mark.parametrize(
    ("fights", "expected"),
    [
        ("X X X", []),
        ("X a b X c d X e f X", ["X"]),
        ("X a b X c d X e f g X", []),
        ("X - - X - - X - - - X", []),
        ("- - - - - -", []),
        ("NevvSub NewSub newsub NewSub", ["NewSub"]),
        ("NewSub NewS… NewSub NewS… NewS… NewS…", ["NewSub"]),
        ("Dark Darko Darkest Darker Dar…", []),
        ("Vete… Vete… Vete… Vete…", ["Vete"]),
        ("X Y X Y X Y X Y", ["X", "Y"]),
    ],
)
def test_a_name_repeats_when_it_is_in_four_of_ten_consecutive_fights(fights, expected):
    assert repeating_names([None if name == "-" else name for name in fights.split()]) == expected


def test_a_covered_name_counts_from_three_letters():
    readings = [("Ma", "partial"), ("Mar", "partial"), ("Ma", "complete"), (None, "masked")]
    assert [counted_name(*each) for each in readings] == [None, "Mar…", "Ma", None]
