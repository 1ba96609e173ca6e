"""The game's rules, as far as its clock shows them: when no fight can begin, how a run stands, and who won."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from sfot.records import Detection, Winner
from sfot.times import LONGEST_VIDEO_SECONDS

LAST_HOUR, FIGHT_HOUR = 5, 6
LAST_DAY, MOST_WINS, FULL_PRESTIGE = 20, 10, 20
# A matchup screen, a fight, a day's card and five encounters do not fit in this. Whole days have taken 110 s and more.
SHORTEST_DAY_SECONDS = 31
SHORTEST_RERUN_SECONDS = 93  # nor do a fight, the start of a new run and all of its first day fit in this
SHORTEST_FIGHT_SECONDS = 6  # from the plate's last sighting
END_OF_RUN_SECONDS = 12  # the clock is away for longer than this between runs, and for half of it between days
SHORTEST_SCREEN_SECONDS = 3.5  # for which a matchup screen hides the clock, its fades aside
SHORTEST_NIGHT_SECONDS = 15  # from one day to the next: a matchup screen, a fight and a day's card
READINGS_NEEDED = 2  # that agree, before a value is believed
CLEAR_CHANGE = 2.5  # of prestige; the bar is read to about a twentieth


@dataclass(frozen=True)
class Clock:
    """What could not be read is None."""

    day: int | None = None
    hour: int | None = None
    wins: int | None = None
    prestige: float | None = None  # twentieths of the bar, and exactly 0 only where it is plainly empty


class ClockReading(NamedTuple):
    time: float
    clock: Clock


@dataclass(frozen=True)
class ClockBeforeFight:
    """How the streamer's run stood as a fight began."""

    day: int | None = None
    wins: int | None = None
    prestige: float | None = None

    @property
    def is_last_life(self) -> bool:
        return self.prestige is not None and self.prestige < CLEAR_CHANGE


def is_possible(found: Detection) -> bool:
    day = LAST_DAY if found.day is None else found.day
    is_in_time = found.decided is None or found.time <= found.decided <= LONGEST_VIDEO_SECONDS
    return 0 <= (found.wins or 0) < day <= LAST_DAY and is_in_time


def rules_out_a_fight(first: ClockReading, second: ClockReading, *, has_fought: bool) -> bool:
    """Whether no matchup screen can lie between. `has_fought`: that of the first's day is known to be past."""
    one, other = first.clock, second.clock
    if one.hour is None or other.hour is None or second.time - first.time > SHORTEST_DAY_SECONDS:
        return False
    if one.hour == FIGHT_HOUR:
        days = (0,) if other.hour == FIGHT_HOUR else (1,)
        return has_fought and _differs_by(one.day, other.day, days) and _differs_by(one.wins, other.wins, (0, 1))
    return _goes_on(one, other)


def is_same_day(first: ClockReading, second: ClockReading) -> bool:
    """Whether both lie before one day's fight. With the day legible, they may be further apart than a day can last."""
    one, other = first.clock, second.clock
    is_one_run = (one.day or 0) > 1 and second.time - first.time <= SHORTEST_RERUN_SECONDS
    return is_one_run and one.day == other.day and _goes_on(one, other)


def _goes_on(one: Clock, other: Clock) -> bool:
    """Whether only the hour has moved, and not yet to the fight. Anything else that changed shows a cut."""
    if one.hour is None or other.hour is None:
        return False
    same = _differs_by(one.day, other.day, (0,)) and _differs_by(one.wins, other.wins, (0,))
    return one.hour <= other.hour <= LAST_HOUR and same and not _change(one.prestige, other.prestige)


def begins_one_fight(first: ClockReading, second: ClockReading) -> bool:
    """Whether the first's day has come to its fight, and nothing else has changed. One matchup screen lies between."""
    hour_before = ClockReading(second.time, replace(second.clock, hour=LAST_HOUR))
    return second.clock.hour == FIGHT_HOUR and rules_out_a_fight(first, hour_before, has_fought=False)


def suggests_a_fight(first: ClockReading, second: ClockReading) -> bool:
    """Whether one seems to have begun between two readings that show an hour. It needs no day, which 160p lacks."""
    one, other = first.clock.hour, second.clock.hour
    return one is not None and other is not None and one != FIGHT_HOUR and (other == FIGHT_HOUR or other < one)


def screen_stretch(readings: Sequence[ClockReading]) -> tuple[float, float] | None:
    """From the last keyframe before a fight to the first after its matchup screen, which may follow the hour's turn."""
    timed = [reading for reading in readings if reading.clock.hour is not None]
    for index, (before, after) in enumerate(pairwise(timed), start=1):
        if suggests_a_fight(before, after):
            pairs = pairwise(timed[index:])
            steady = (one.time for one, following in pairs if following.time - one.time < SHORTEST_SCREEN_SECONDS)
            return before.time, next(steady, timed[-1].time)
    return None


def day_of_fight(readings: Sequence[ClockReading], start: float, end: float) -> int | None:
    """That of the fight which began in the stretch, if the readings just beside it prove one and agree on it."""
    timed = [reading for reading in readings if reading.clock.hour is not None]
    before = [clock for time, clock in timed if time <= start]
    after = [clock for time, clock in timed if time >= end]
    if not before or not after or before[-1].hour == FIGHT_HOUR:
        return None
    is_cut = after[0].hour != FIGHT_HOUR and end - start < SHORTEST_NIGHT_SECONDS
    if is_cut or not _differs_by(before[-1].wins, after[0].wins, (0, 1)):
        return None
    earlier = [clock.day for clock in before if clock.day]
    later = [clock.day - (clock.hour != FIGHT_HOUR) for clock in after if clock.day]
    # Where the fight's hour itself is not seen, only a new day proves it.
    is_proved = after[0].hour == FIGHT_HOUR or (earlier and later)
    days = earlier + later
    return days[0] if is_proved and len(days) >= READINGS_NEEDED and len(set(days)) == 1 else None


def shows_a_matchup(readings: Sequence[ClockReading], first_seen: float, last_seen: float) -> bool | None:
    """What the readings around something like a plate say of it. None where they cannot tell."""
    timed = [reading for reading in readings if reading.clock.hour is not None]
    before = [reading for reading in timed if reading.time < first_seen]
    after = [reading for reading in timed if reading.time > last_seen]
    if len(timed) - len(before) - len(after) >= READINGS_NEEDED:
        return False  # a matchup screen hides the clock
    if not before or not after:
        return None
    if rules_out_a_fight(before[-1], after[0], has_fought=False):
        return False
    return True if (before[-1].clock.hour, after[0].clock.hour) == (LAST_HOUR, FIGHT_HOUR) else None


def clock_before_fight(
    before: Sequence[ClockReading], after: Sequence[ClockReading], plate_gone: float
) -> ClockBeforeFight:
    """From readings shortly before the plate and after it. A value needs two that agree, and none that does not."""
    earlier = [reading.clock for reading in before]
    during = [reading for reading in after if reading.clock.hour == FIGHT_HOUR]
    if not during and not any(clock.hour == LAST_HOUR for clock in earlier):
        return ClockBeforeFight()
    everything = earlier + [reading.clock for reading in during]
    days = [clock.day for clock in everything if clock.day is not None]
    if len(days) < READINGS_NEEDED or len(set(days)) > 1:
        return ClockBeforeFight()
    undecided = earlier + [reading.clock for reading in during if reading.time - plate_gone <= SHORTEST_FIGHT_SECONDS]
    wins = next((clock.wins for clock in undecided if clock.wins is not None), None)
    agreeing = sum(clock.wins == wins for clock in everything)
    if wins is None or wins >= min(days[0], MOST_WINS) or agreeing < READINGS_NEEDED:
        return ClockBeforeFight(days[0])
    if any(clock.wins not in (wins, None) for clock in earlier) or any(
        clock.wins not in (wins, wins + 1, None) for clock in everything
    ):
        return ClockBeforeFight(days[0])
    return ClockBeforeFight(
        days[0], wins, next((clock.prestige for clock in undecided if clock.prestige is not None), None)
    )


def winner_shown(before: ClockBeforeFight, clock: Clock) -> Winner | None:
    """What one reading of the fight's own day, or of the next, says by itself."""
    if before.day is None or before.wins is None or clock.hour is None:
        return None
    in_fight, change = clock.hour == FIGHT_HOUR, _change(before.prestige, clock.prestige)
    if clock.day != before.day + (not in_fight):
        return None
    if clock.wins == before.wins + 1:
        return None if change else "streamer"
    # A loss costs the day's number. Whoever first runs out is given some back, and an early loss is too small to see.
    may_be_revived = (before.prestige or 0) < before.day + CLEAR_CHANGE
    may_not_show = before.day < 2 * CLEAR_CHANGE + 1 or None in (before.prestige, clock.prestige)
    is_lost = change < 0 or (not in_fight and (may_be_revived or (may_not_show and not change)))
    return "ghost" if clock.wins == before.wins and is_lost else None


def result_of(before: ClockBeforeFight, readings: Sequence[ClockReading]) -> tuple[Winner, float] | None:
    """The winner, and the time of the first reading that shows it. Two must, and none may gainsay them."""
    showing: list[tuple[Winner, float]] = []
    for time, clock in readings:
        if winner := winner_shown(before, clock):
            showing.append((winner, time))
        elif is_undecided(before, clock):
            showing.clear()
        elif not _may_follow(before, clock):
            break  # a new run, or a cut: what comes later is of another fight
    all_agree = len({winner for winner, _ in showing}) == 1
    return showing[0] if all_agree and len(showing) >= READINGS_NEEDED else None


def is_undecided(before: ClockBeforeFight, clock: Clock) -> bool:
    """Whether it shows the fight with nothing changed, as a loss that costs little prestige does too."""
    unchanged = clock.prestige is not None and not _change(before.prestige, clock.prestige)
    return (clock.day, clock.hour, clock.wins) == (before.day, FIGHT_HOUR, before.wins) and unchanged


def ended_the_run(before: ClockBeforeFight, last: ClockReading, following: ClockReading) -> bool:
    """Whether the streamer lost their last prestige, which is too little for a clear fall.

    `last` is the fight's very last picture with a clock, and `following` the next clock.
    """
    is_new_run = (following.clock.day, following.clock.wins) == (1, 0)
    is_emptied = last.clock.prestige == 0  # else the fight may have been cut, or won
    is_over = is_new_run and following.time - last.time > END_OF_RUN_SECONDS
    return before.is_last_life and is_undecided(before, last.clock) and is_over and is_emptied


def _may_follow(before: ClockBeforeFight, clock: Clock) -> bool:
    days = (0, 1) if clock.hour is None else (0,) if clock.hour == FIGHT_HOUR else (1,)
    return _differs_by(before.day, clock.day, days) and _differs_by(before.wins, clock.wins, (0, 1))


def _differs_by(one: int | None, other: int | None, steps: tuple[int, ...]) -> bool:
    return one is None or other is None or other - one in steps


def _change(one: float | None, other: float | None) -> float:
    """0 unless it is clear."""
    return other - one if one is not None and other is not None and abs(other - one) >= CLEAR_CHANGE else 0
