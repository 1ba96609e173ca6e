"""Tell which column of a table names its channels. A wrong guess would vet strangers. Pure rules."""

import re
from dataclasses import dataclass

from bazaarghost_dagster.pipeline.catalog.vetting import twitch_login
from bazaarghost_dagster.platforms.registry import list_link

_WHO = "(channel|streamer|user|broadcaster|creator|account)"
_ID = f"(twitch)?{_WHO}?id"
_LINK = f"(twitch)?{_WHO}?(url|link)s?"
_YOUTUBE = f"(youtube|yt){_WHO}?(handle|url|link|id|playlist)?s?"
_PERSON = "(streamer|broadcaster|creator)(name)?s?"
# Headings over logins, the surest first. A streamer's name is often not their login.
_NAMES = (
    f"(twitch)?{_WHO}?login(name)?s?",
    f"twitch({_WHO}?(name|handle|id)?|tv)s?|{_LINK}",
    _YOUTUBE,
    "(user(name)?|handle|(channel|account)(name)?)s?",
    _PERSON,
    "(display)?names?",
    _ID,
)
_ON_YOUTUBE = 2 + _NAMES.index(_YOUTUBE)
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
        links = list(filter(is_link, self.cells))
        # Beside a column of Twitch logins, these are the same people's second channels.
        if named and links and all(map(list_link, links)):
            return _ON_YOUTUBE
        if _is(_YOUTUBE, self.heading) and not any(self.cells):
            return None
        if named and len(links) > (0 if _is(_LINK, self.heading) else len(self.cells) / 2):
            return 1
        # Under another heading, links could be to anyone.
        if 2 * len(links) > len(self.cells):
            return 2 + _NAMES.index(_PERSON)
        return None if _is(f"{_ID}|{_LINK}", self.heading) and not any(map(is_channel, self.cells)) else named

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(twitch_login(cell) or as_channel(cell) or cell for cell in self.cells)

    @property
    def is_about_twitch(self) -> bool:
        return "twitch" in self.heading.lower() or _is(_NAMES[0], self.heading)

    @property
    def is_about_youtube(self) -> bool:
        return _is(_YOUTUBE, self.heading)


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


def as_channel(cell: str) -> str | None:
    """A Twitch login or a YouTube link, in its usual spelling. A bare `@name` stays, as it could be either."""
    if login := twitch_login(cell):
        return f"@{login}" if list_link(cell) else login
    return list_link(cell)


def is_channel(cell: str) -> bool:
    return as_channel(cell) is not None


def is_link(cell: str) -> bool:
    return "/" in cell and is_channel(cell)


def _is(pattern: str, heading: str) -> bool:
    return bool(re.fullmatch(pattern, _plain(heading)))


def _plain(heading: str) -> str:
    return re.sub(r"[\s_.:*-]", "", heading.lower())
