"""Tell which column of a table names its Twitch channels. A wrong guess would vet strangers. Pure rules."""

import re
from dataclasses import dataclass

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.platforms.twitch.links import parse_channel

_WHO = "(channel|streamer|user|broadcaster|creator|account)"
_ID = f"(twitch)?{_WHO}?id"
_LINK = f"(twitch)?{_WHO}?(url|link)s?"
# The surest first. A streamer's name is often not their login.
_NAMES = (
    f"(twitch)?{_WHO}?logins?",
    f"twitch({_WHO}?(name|handle)?|tv)s?",
    "(user(name)?|handle|(channel|account)(name)?)s?",
    "(streamer|broadcaster|creator)(name)?s?",
    "(display)?names?",
)
_SWITCH = "(processing)?enabled|vetted|approved"
_OTHERS = "language|followers|viewers|notes"
# A column that is called just `id` and holds smaller numbers counts the rows.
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
            counts_rows = _is("id", self.heading) and any(c.isdecimal() and int(c) < _SMALLEST_ID for c in self.cells)
            return None if counts_rows else 0
        links = sum(map(is_link, self.cells))
        if 2 * links > len(self.cells) or (links and _is(_LINK, self.heading)):
            return 1
        if not any(map(is_channel, self.cells)) and _is(f"{_ID}|{_LINK}", self.heading):
            return None
        return next((place for place, names in enumerate((*_NAMES, _LINK, _ID), 2) if _is(names, self.heading)), None)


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
    if len({tuple(column.cells) for column in surest}) != 1:
        raise ValueError(f": it is not certain which column holds the channels. Give `--column` one of {listed}.")
    return surest[0]


def switch(headings: list[str]) -> int | None:
    """The column that says whether each row is wanted."""
    return next((place for place, heading in enumerate(headings) if _is(_SWITCH, heading)), None)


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
