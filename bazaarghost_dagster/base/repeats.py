"""Real opponents hardly repeat, so a name that keeps coming back is likely something drawn over the plate."""

from collections import defaultdict
from collections.abc import Sequence

REPEATS, FIGHTS = 4, 10
# Different players often share a shorter start, which may be all that a webcam leaves.
_SHORTEST_COVERED_NAME = 3
_LOOK_ALIKES = str.maketrans({"0": "o", "1": "l", "i": "l", "5": "s", "m": "rn", "w": "vv"} | dict.fromkeys("_.- "))


def name_key(name: str) -> str:
    """As in the models and in search: look-alikes share it."""
    return name.lower().translate(_LOOK_ALIKES)


def counted_name(name: str | None, state: str) -> str | None:
    """None for a reading that says too little to count as a repeat."""
    return None if name and state == "partial" and len(name) < _SHORTEST_COVERED_NAME else name


def repeating_names(names: Sequence[str | None]) -> list[str]:
    """Given a name or None for each fight in turn: those read in four of ten consecutive fights.

    Look-alikes count together, under their most frequent spelling.
    """
    places = defaultdict(list)
    for place, name in enumerate(names):
        if name:
            places[name_key(name)].append(place)
    repeating = []
    for found in places.values():
        if any(last - first < FIGHTS for first, last in zip(found, found[REPEATS - 1 :], strict=False)):
            spellings = [str(names[place]) for place in found]
            repeating.append(max(dict.fromkeys(spellings), key=spellings.count))
    return repeating
