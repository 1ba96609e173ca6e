"""Real opponents hardly repeat, so a name that keeps coming back is likely something drawn over the plate."""

from collections import defaultdict
from collections.abc import Sequence

REPEATS, FIGHTS = 4, 10
# Different players often share a shorter start, which may be all that a webcam leaves.
_SHORTEST_COVERED_NAME = 3
_CUT = "…"
_LOOK_ALIKES = str.maketrans({"0": "o", "1": "l", "i": "l", "5": "s", "m": "rn", "w": "vv"} | dict.fromkeys("_.- "))


def name_key(name: str) -> str:
    """As in the models and in search: look-alikes share it."""
    return name.lower().translate(_LOOK_ALIKES)


def counted_name(name: str | None, state: str) -> str | None:
    """With an ellipsis if its end was covered. None for a reading that says too little to count as a repeat."""
    if name and state == "partial":
        return name + _CUT if len(name) >= _SHORTEST_COVERED_NAME else None
    return name


def repeating_names(names: Sequence[str | None]) -> list[str]:
    """Given a counted name or None for each fight in turn: those read in four of ten consecutive fights.

    Look-alikes count together, under their most frequent spelling. A covered name counts for any that it begins.
    """
    spellings, places = defaultdict(list), defaultdict[str, set[int]](set)
    keys = [name_key(name.removesuffix(_CUT)) if name else "" for name in names]
    for place, name in enumerate(names):
        if name:
            spellings[keys[place]].append(name.removesuffix(_CUT))
            for key in keys[max(0, place - FIGHTS + 1) : place + FIGHTS] if name.endswith(_CUT) else [keys[place]]:
                if key.startswith(keys[place]):
                    places[key].add(place)
    found = [key for key in spellings if len(places[key]) >= REPEATS and _repeats(sorted(places[key]))]
    # Holding a name holds its covered starts too.
    whole = {key for key, name in zip(keys, names, strict=True) if name and not name.endswith(_CUT)}
    needed = [key for key in found if key in whole or not any(key != each and each.startswith(key) for each in found)]
    return [max(dict.fromkeys(spellings[key]), key=spellings[key].count) for key in needed]


def _repeats(places: Sequence[int]) -> bool:
    return any(last - first < FIGHTS for first, last in zip(places, places[REPEATS - 1 :], strict=False))
