import pytest

from sfot.vision.reader import UNREADABLE, Reading
from sfot.vision.verdict import SURE, flags_for, vote


def complete(name, confidence=0.99):
    return Reading(name, "complete", confidence)


def test_the_majority_wins_but_is_not_sure():
    winner = vote([complete("Kai"), complete("Kal"), complete("Kai")])
    assert winner.name == "Kai"
    assert winner.confidence < SURE


def test_a_second_frame_adds_confidence():
    assert vote([complete("Kai")]).confidence < vote([complete("Kai")] * 2).confidence <= 0.99


def test_one_clear_frame_outweighs_two_poor_ones():
    assert vote([complete("Kal", 0.1), complete("Kal", 0.2), complete("Kai")]).name == "Kai"


def test_a_frame_with_the_end_hidden_does_not_count_against_the_name():
    winner = vote([Reading("Marl", "partial", 1), Reading("Marl", "partial", 1), complete("Marlowe")])
    assert (winner.name, winner.state) == ("Marlowe", "complete")
    assert winner.confidence >= SURE


def test_doubt_whether_a_name_is_cut_off_lowers_confidence():
    assert vote([complete("Marl"), complete("Marl"), Reading("Marl", "partial", 0.9)]).confidence < SURE


def test_unreadable_wins_only_alone():
    assert vote([UNREADABLE, UNREADABLE, complete("Kai", 0.6)]).name == "Kai"
    assert vote([UNREADABLE]).state == "unreadable"


@pytest.mark.parametrize(
    ("name", "flags"),
    [("Kai_9.", ()), ("_Kai", ("unusual_start",)), ("K" * 14, ("unusual_length",)), ("José", ("unusual_characters",))],
)
def test_flags_a_name_that_breaks_the_rule(name, flags):
    assert flags_for(name) == flags
