import pytest

from sfot.game import (
    Clock,
    ClockBeforeFight,
    ClockReading,
    clock_before_fight,
    day_of_fight,
    ended_the_run,
    is_same_day,
    result_of,
    rules_out_a_fight,
    screen_stretch,
    shows_a_matchup,
)

DAY_8 = ClockBeforeFight(8, 5, 15)


def seen(*clocks, first=0, step=10):
    return [ClockReading(first + step * index, Clock(*clock)) for index, clock in enumerate(clocks)]


@pytest.mark.parametrize(
    ("one", "other", "seconds", "has_fought", "is_proof"),
    [
        pytest.param((8, 2, 5, 15), (8, 2, 5, 15), 30, False, True, id="the same hour"),
        pytest.param((None, 1, None, None), (None, 5, None, None), 30, False, True, id="a later hour"),
        pytest.param((8, 2, 5, 15), (8, 2, 5, 15), 40, False, False, id="too far apart"),
        pytest.param((8, 5, 5, 15), (8, 6, 5, 15), 10, False, False, id="into the fight"),
        pytest.param((None, 5, None, None), (None, 0, None, None), 30, False, False, id="over a short fight"),
        pytest.param((8, None, 5, 15), (8, 3, 5, 15), 10, False, False, id="an unread hour"),
        pytest.param((8, 2, 5, 15), (9, 3, 5, 15), 10, False, False, id="a cut to another day"),
        pytest.param((None, 2, 5, 15), (None, 3, 6, 15), 10, False, False, id="a cut over a win"),
        pytest.param((None, 2, 5, 15), (None, 3, 5, 7), 10, False, False, id="a cut over a loss"),
        pytest.param((8, 6, 5, 15), (8, 6, 5, 15), 10, False, False, id="the plate may follow the hour"),
        pytest.param((8, 6, 5, 15), (8, 6, 6, 15), 30, True, True, id="within a fight that was found"),
        pytest.param((8, 6, 5, 15), (9, 0, 5, 7), 30, True, True, id="out of a fight that was found"),
        pytest.param((8, 6, 5, 15), (9, 6, 6, 15), 10, True, False, id="a cut to the next fight"),
    ],
)
def test_what_proves_that_no_fight_began(one, other, seconds, has_fought, is_proof):
    assert rules_out_a_fight(*seen(one, other, step=seconds), has_fought=has_fought) == is_proof


@pytest.mark.parametrize(
    ("one", "other", "seconds", "is_proof"),
    [
        pytest.param((8, 1, 5, 15), (8, 5, 5, 15), 90, True, id="the day goes on"),
        pytest.param((8, 1, 5, 15), (8, 5, 5, 15), 120, False, id="too far apart"),
        pytest.param((8, 1, 5, 15), (8, 6, 5, 15), 60, False, id="its fight has begun"),
        pytest.param((3, 1, 1, 20), (4, 2, 1, 20), 90, False, id="the next day, after a loss too small to see"),
        pytest.param((8, 1, 5, 15), (None, 5, 5, 15), 60, False, id="one day unread"),
        pytest.param((None, 1, 5, 15), (None, 5, 5, 15), 60, False, id="both days unread"),
        pytest.param((1, 1, 0, 20), (1, 2, 0, 20), 90, False, id="the first day may be of a new run"),
    ],
)
def test_a_legible_day_proves_more(one, other, seconds, is_proof):
    assert is_same_day(*seen(one, other, step=seconds)) == is_proof


@pytest.mark.parametrize(
    ("before", "after", "stood"),
    [
        pytest.param([(8, 5, 5, 15)], [(8, 6, 5, 15)], DAY_8, id="both sides"),
        pytest.param([(8, 4, 5, 15), (8, 5, 5, 15)], [], DAY_8, id="only before"),
        pytest.param([], [(8, 6, 5, 15), (8, 6, 5, 15)], DAY_8, id="only after"),
        pytest.param([(8, 5, 5, 15)], [], ClockBeforeFight(), id="one reading"),
        pytest.param([(8, 2, 5, 15), (8, 3, 5, 15)], [], ClockBeforeFight(), id="a cut to the plate"),
        pytest.param([(7, 6, 5, 15), (7, 6, 5, 15)], [], ClockBeforeFight(), id="a cut from the last fight"),
        pytest.param([(3, 5, 2, 20)], [(8, 6, 5, 15), (8, 6, 5, 15)], ClockBeforeFight(), id="days that disagree"),
        pytest.param([(8, 5, 3, 15)], [(8, 6, 5, 15)], ClockBeforeFight(8), id="wins that disagree"),
        pytest.param([(3, 5, 5, 15)], [(3, 6, 5, 15)], ClockBeforeFight(3), id="more wins than days"),
        pytest.param([(14, 5, 10, 9)], [(14, 6, 10, 9)], ClockBeforeFight(14), id="a tournament past ten wins"),
    ],
)
def test_the_clock_before_a_fight(before, after, stood):
    assert clock_before_fight(seen(*before), seen(*after, first=32), plate_gone=30) == stood


def test_wins_first_read_late_in_a_fight_may_hold_its_result():
    assert clock_before_fight([], seen((8, 6, 6, 15), (8, 6, 6, 15), first=45), plate_gone=30) == ClockBeforeFight(8)


@pytest.mark.parametrize(
    ("readings", "result"),
    [
        pytest.param([(8, 6, 5, 15), (8, 6, 6, 15), (9, 0, 6, 15)], ("streamer", 10), id="a box lights"),
        pytest.param([(8, 6, 5, 7), (9, 0, 5, 7)], ("ghost", 0), id="prestige falls"),
        pytest.param([(9, 0, 5, None), (9, 1, 5, None)], ("ghost", 0), id="the next day, with no bar"),
        pytest.param([(9, 0, 6, 15)], None, id="one reading"),
        pytest.param([(8, 6, 6, 15), (8, 6, 6, 15), (8, 6, 5, 15)], None, id="something blue passed over a box"),
        pytest.param([(8, 6, 6, 15), (9, 0, 5, 7)], None, id="readings that disagree"),
        pytest.param([(1, 0, 0, 20), (1, 1, 0, 20)], None, id="a new run"),
        pytest.param([(10, 0, 6, 7), (10, 1, 6, 7)], None, id="a cut over a day"),
        pytest.param([(9, 6, 6, 15), (9, 6, 6, 15)], None, id="a cut into the next fight"),
        pytest.param([(2, 3, 1, 20), (9, 0, 6, 15), (9, 1, 6, 15)], None, id="the next day of a later run"),
        pytest.param([(9, 0, 6, 4), (9, 1, 6, 4)], None, id="a win that cost prestige"),
        pytest.param([(9, 4, 5, 15), (9, 4, 5, 15)], None, id="a loss that cost nothing"),
        pytest.param([(9, 0, 5, 20), (9, 1, 5, 20)], None, id="a loss that gave prestige"),
    ],
)
def test_the_result(readings, result):
    assert result_of(DAY_8, seen(*readings)) == result


@pytest.mark.parametrize(
    ("stood", "last", "following", "away", "has_ended"),
    [
        pytest.param(ClockBeforeFight(11, 6, 1), (11, 6, 6, 0), (1, 0, 0, 20), 25, True, id="the last life"),
        pytest.param(ClockBeforeFight(11, 6, 1), (11, 6, 6, 1), (1, 0, 0, 20), 25, False, id="a cut to a title card"),
        pytest.param(ClockBeforeFight(11, 6, 12), (11, 6, 6, 12), (1, 0, 0, 20), 25, False, id="given up"),
        pytest.param(ClockBeforeFight(11, 6, 1), (11, 6, 6, 1), (1, 0, 0, 20), 2, False, id="a cut"),
        pytest.param(ClockBeforeFight(11, 6, 1), (11, 6, 6, 1), (4, 0, 2, 20), 25, False, id="another run, under way"),
        pytest.param(
            ClockBeforeFight(13, 9, 1), (13, 6, 9, 1), (1, 0, 0, 20), 25, False, id="perhaps an unseen tenth win"
        ),
        pytest.param(ClockBeforeFight(13, 9, 1), (13, 6, 9, 0), (1, 0, 0, 20), 25, True, id="an emptied bar"),
    ],
)
def test_a_loss_that_ends_the_run(stood, last, following, away, has_ended):
    assert ended_the_run(stood, *seen(last, following, step=away)) == has_ended


@pytest.mark.parametrize(
    ("hours", "verdict"),
    [
        pytest.param([5, 5, None, None, None, 6, 6], True, id="into the fight"),
        pytest.param([5, 5, None, None, 6, 6, 6], True, id="the clock shows through the fade"),
        pytest.param([2, 2, None, None, None, 2, 3], False, id="the day goes on"),
        pytest.param([6, 6, 6, 6, 6, 6, 6], False, id="a tooltip in a fight"),
        pytest.param([None, None, 5, 5, None, None, 6], False, id="a tooltip just before a fight"),
        pytest.param([6, 6, None, None, None, 6, 6], None, id="the fight's hour may come first"),
        pytest.param([None, None, None, None, None, 0, 0], None, id="one side only"),
        pytest.param([None] * 7, None, id="no clock"),
    ],
)
def test_what_the_clock_says_of_something_like_a_plate(hours, verdict):
    assert shows_a_matchup(seen(*((None, hour) for hour in hours), step=2), 4, 8) is verdict


@pytest.mark.parametrize(
    ("hours", "stretch"),
    [
        pytest.param([4, 5, None, None, None, 6, 6], (2, 10), id="the screen, and then the fight"),
        pytest.param([5, 6, None, None, 6, 6], (0, 8), id="the hour turns before the screen"),
        pytest.param([5, None, None, 6, None], (0, 6), id="one reading of the fight"),
        pytest.param([5, None, None, None, 0, 0], (0, 8), id="the whole fight is hidden"),
        pytest.param([2, None, None, 3, 5], None, id="the day goes on"),
        pytest.param([6, None, None, 6, None, 0], None, id="the fight had begun"),
    ],
)
def test_where_a_matchup_screen_must_lie(hours, stretch):
    assert screen_stretch(seen(*((None, hour) for hour in hours), step=2)) == stretch


@pytest.mark.parametrize(
    ("before", "after", "seconds", "day"),
    [
        pytest.param((8, 5, 5), (8, 6, 5), 6, 8, id="into the fight"),
        pytest.param((8, 5, 5), (9, 0, 6), 30, 8, id="over a hidden fight"),
        pytest.param((8, 5, 5), (9, 0, 6), 2, None, id="a cut to the next day"),
        pytest.param((8, 5, 5), (9, 0, 2), 30, None, id="the next day of another run"),
        pytest.param((8, 3, 5), (1, 0, 0), 30, None, id="a run given up"),
        pytest.param((8, 5, 5), (3, 6, 1), 6, None, id="a cut to another run's fight"),
        pytest.param((8, 4, 5), (8, 4, 5), 30, None, id="the scout misread the day's hour"),
        pytest.param((8, 6, 5), (8, 6, 5), 6, None, id="the scout misread the fight's hour"),
        pytest.param((None, 5, 5), (None, 6, 5), 6, None, id="no legible day"),
    ],
)
def test_a_fight_is_proved_by_both_sides_of_its_stretch(before, after, seconds, day):
    assert day_of_fight(seen(before, after, step=seconds), 0, seconds) == day


def test_a_day_that_the_hand_hides_in_the_fight_needs_two_readings_before_it():
    readings = seen((8, 4, 5), (8, 5, 5), (None, 6, 5))
    assert (day_of_fight(readings, 10, 20), day_of_fight(readings[1:], 10, 20)) == (8, None)
