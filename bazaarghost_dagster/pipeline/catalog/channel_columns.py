"""Tell which column of a table names its Twitch channels. A wrong guess would vet strangers. Pure rules."""

import re
from dataclasses import dataclass

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.platforms.twitch.links import parse_channel

_WHO = "(channel|streamer|user|broadcaster|creator|account)"
_ID = f"(twitch)?{_WHO}?id"
_LINK = f"(twitch)?{_WHO}?(url|link)s?"
_PERSON = "(streamer|broadcaster|creator)(name)?s?"
# Headings over logins, the surest first. A streamer's name is often not their login.
_NAMES = (
    f"(twitch)?{_WHO}?login(name)?s?",
    f"twitch({_WHO}?(name|handle|id)?|tv)s?|{_LINK}",
    "(user(name)?|handle|(channel|account)(name)?)s?",
    _PERSON,
    "(display)?names?",
    _ID,
)
_SWITCH = "(processing)?enabled|vetted|approved"
_OTHERS = "language|followers|viewers|notes"
# Ids with smaller numbers among them count the rows of somebody's table, and are not Twitch's.
_SMALLEST_ID = 1_000


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]

    @property
    def holds_ids(self) -> bool:
        """People also say "Twitch ID" for a login."""
        return _is(_ID, self.heading) and any(re.fullmatch(r"[\d.,]+(E\+\d+)?", cell) for cell in self.cells)

    @property
    def certainty(self) -> int | None:
        """Lower is surer. None for a column that is not about channels."""
        if self.holds_ids:
            return None if any(cell.isdecimal() and int(cell) < _SMALLEST_ID for cell in self.cells) else 0
        named = next((place for place, names in enumerate(_NAMES, 2) if _is(names, self.heading)), None)
        if named and sum(map(is_link, self.cells)) > (0 if _is(_LINK, self.heading) else len(self.cells) / 2):
            return 1
        # Under another heading, links could be to anyone.
        if 2 * sum(map(is_link, self.cells)) > len(self.cells):
            return 2 + _NAMES.index(_PERSON)
        return None if _is(f"{_ID}|{_LINK}", self.heading) and not any(map(is_channel, self.cells)) else named

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(parse_channel(cell) if is_channel(cell) else cell for cell in self.cells)


def choose(columns: list[Column], wanted: str | None) -> Column:
    """Raises `ValueError` with words to put after the file's name."""
    listed = ", ".join(column.heading[:30] or str(place) for place, column in enumerate(columns[:20], 1))
    if wanted:
        for place, column in enumerate(columns, 1):
            if _plain(wanted) in (_plain(column.heading), str(place)):
                return column
        raise ValueError(f" has no column {wanted!r}. Its columns are {listed}.")
    ranked = [(certainty, column) for column in columns if (certainty := column.certainty) is not None]
    surest = [column for certainty, column in ranked if certainty == min(each for each, _ in ranked)]
    if len({column.channels for column in surest}) != 1:
        raise ValueError(f": it is not certain which column holds the channels. Give `--column` one of {listed}.")
    return surest[0]


def switches(columns: list[Column]) -> list[Column]:
    """Those that say whether each row is wanted."""
    return [column for column in columns if _is(_SWITCH, column.heading) and any(column.cells)]


def logins_beside_ids(columns: list[Column]) -> Column | None:
    return next((column for column in columns if column.certainty in (1, 2, 3)), None)


def is_heading(cell: str, wanted: str | None) -> bool:
    is_wanted = bool(wanted) and not str(wanted).isdecimal() and _plain(cell) == _plain(str(wanted))
    return is_wanted or _is("|".join([_ID, _LINK, *_NAMES, _SWITCH, _OTHERS]), cell)


def is_channel(cell: str) -> bool:
    try:
        return bool(parse_channel(cell))
    except BadInput:
        return False


def is_link(cell: str) -> bool:
    return "/" in cell and is_channel(cell)


def _is(pattern: str, heading: str) -> bool:
    return bool(re.fullmatch(pattern, _plain(heading)))


def _plain(heading: str) -> str:
    return re.sub(r"[\s_.:*-]", "", heading.lower())
