import pytest

from bazaarghost_dagster.base.records import StoredDetection
from bazaarghost_dagster.pipeline.scanning.slots import slots_for
from tests.support.pipeline import seen


def old(time, name, **fields):
    return StoredDetection(**vars(seen(time, name, **fields)), slot=time)


def moved(time, name, **fields):
    return old(time, name, **fields).as_moved()


@pytest.mark.parametrize(
    ("known", "found", "expected"),
    [
        pytest.param([old(108, "P1ayer1")], [seen(100, "Player1")], [108], id="the earlier system's late misreading"),
        pytest.param([old(108, "Marrow").as_place()], [seen(100, "Marrow")], [108], id="lost once in between"),
        pytest.param([old(106, "Second")], [seen(100, "First"), seen(106, "Second")], [100, 106], id="the closest"),
        pytest.param([moved(100, "CutOut")], [seen(100, "Stranger")], [101], id="another fight at a moved one's time"),
        pytest.param(
            [moved(100, "Marrow", day=3), moved(900, "Marrow", day=6)],
            [seen(90, "Marrow", day=6)],
            [900],
            id="the first of two meetings is cut out",
        ),
        pytest.param([moved(500, "Shvguy")], [seen(200, "Shyquy"), seen(300, "Shyguy")], [200, 500], id="read anew"),
        pytest.param(
            [moved(500, "Shvguy"), moved(700, "Marrow")],
            [seen(200, "Shyquy"), seen(400, "Marrow")],
            [500, 700],
            id="moved as far as its neighbour",
        ),
        pytest.param(
            [moved(500, "Shvguy", day=4, wins=2)],
            [seen(200, "Shyquy", day=4, wins=2)],
            [500],
            id="alone, with the same clock",
        ),
    ],
)
def test_a_detection_gets_the_slot_of_the_matchup_that_it_is(known, found, expected):
    assert slots_for(found, known, {each.slot for each in known}) == expected


def test_the_next_chunks_matchup_is_not_taken_for_ours():
    assert slots_for([seen(1795, "Ours")], [old(1803, "Theirs")], set()) == [1795]
