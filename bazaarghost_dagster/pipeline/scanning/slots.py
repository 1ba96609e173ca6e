"""Give each detection the slot, and so the id and the corrections, of the matchup that it is. Pure rules."""

from collections.abc import Callable, Collection, Sequence
from difflib import SequenceMatcher
from itertools import count

from bazaarghost_dagster.base.records import MOVED, PRUNED, StoredDetection
from sfot.records import Detection

# Two readings of one screen differ by a keyframe interval at most; two screens are at least five seconds apart.
SAME_MATCHUP_SECONDS = 4.5
# The earlier system's times can lie anywhere in the screen.
_LONGEST_SCREEN_SECONDS = 12
# The share of letters that two readings of a name have in common: alone, and where the clock agrees too.
_ALIKE, _ALIKE_ON_ONE_DAY = 0.75, 0.5


def slots_for(found: Sequence[Detection], known: Sequence[StoredDetection], own: Collection[int]) -> list[int]:
    """`known` is all that their video has held, and `own` has the slots of it that are in their chunk."""
    paired: dict[int, StoredDetection] = {}

    def pair(fits: Callable[[Detection, StoredDetection], bool]) -> None:
        """The closest first."""
        pairs = [(at, old) for at, new in enumerate(found) for old in known if fits(new, old)]
        for at, old in sorted(pairs, key=lambda each: abs(found[each[0]].time - each[1].time)):
            if at not in paired and all(old.slot != taken.slot for taken in paired.values()):
                paired[at] = old

    def is_on_its_screen(new: Detection, old: StoredDetection) -> bool:
        may_be_ours = old.slot in own or old.state == PRUNED or new.name == old.name
        reach = _LONGEST_SCREEN_SECONDS if may_be_ours else SAME_MATCHUP_SECONDS
        return MOVED not in old.flags and abs(old.time - new.time) <= reach

    pair(is_on_its_screen)
    pair(lambda new, old: _may_have_moved(new, old) and new.name == old.name)
    pair(lambda new, old: _may_have_moved(new, old) and _are_alike(new, old))
    shifts = [old.time - found[at].time for at, old in paired.items() if MOVED in old.flags]
    pair(
        lambda new, old: (
            _may_have_moved(new, old)
            and any(abs(old.time - shift - new.time) <= SAME_MATCHUP_SECONDS for shift in shifts)
        )
    )
    used, slots = {old.slot for old in known}, []
    for at, new in enumerate(found):
        slots.append(paired[at].slot if at in paired else next(s for s in count(int(new.time)) if s not in used))
        used.add(slots[-1])
    return slots


def _may_have_moved(new: Detection, old: StoredDetection) -> bool:
    """An edit only takes video out, and changes nothing that a fight shows."""
    shown = ((new.rank, old.rank), (new.day, old.day), (new.wins, old.wins))
    agrees = all(one == other or None in (one, other) for one, other in shown)
    return MOVED in old.flags and agrees and new.time <= old.time + SAME_MATCHUP_SECONDS


def _are_alike(new: Detection, old: StoredDetection) -> bool:
    least = _ALIKE_ON_ONE_DAY if new.day and old.day else _ALIKE
    return bool(new.name and old.name and SequenceMatcher(None, new.name, old.name).ratio() >= least)
