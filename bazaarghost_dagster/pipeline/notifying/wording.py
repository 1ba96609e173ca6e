"""What a notification says. Pure rules."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.platforms.discord import MOST_CHARACTERS, Post, as_text

NAMES_ON_A_PAGE = 5  # the site shows a player under so many at most
_LINES_IN_A_PUSH = 4
_LONGEST_BOARD = 400  # characters
_GUESSES = {"lookalike": "its letters look alike", "covered": "its end was covered", "prefix": "it is longer"}


@dataclass(frozen=True)
class Sighting:
    matchup: Mapping[str, Any]  # as the search database gives it
    match: str  # as in a search
    is_live: bool = False  # it is from the stream now running

    @classmethod
    def for_follower(cls, followed: str, matchup: Mapping[str, Any], *, is_live: bool) -> "Sighting":
        name = matchup["name"].lower()
        match = "covered" if matchup["state"] == "partial" else "exact" if name == followed.lower() else "lookalike"
        return cls(matchup, match, is_live)

    @property
    def is_a_guess(self) -> bool:
        return self.match not in ("exact", "case")

    @property
    def played(self) -> str | None:
        if not self.matchup["played_at"]:
            return None
        moment = datetime.fromisoformat(self.matchup["played_at"]).astimezone(UTC)
        return f"{moment.day} {moment:%b %Y, %H:%M} UTC"

    def outcome(self, shown: Callable[[str], str] = str) -> str:
        """`shown` is applied to the words that are not ours."""
        row = self.matchup
        name = shown(row["name"]) + ("…" if row["state"] == "partial" else "")
        verb = {"ghost": "beat", "streamer": "lost to"}.get(row.get("winner") or "", "met")
        day = f" on day {row['day']}" if row.get("day") else ""
        return f"{name} {verb} {shown(row['streamer'] or 'a streamer')}{day}"

    def sentence(self, shown: Callable[[str], str] = str) -> str:
        words = f"{self.outcome(shown)}."
        if self.is_a_guess:
            words += f" This name is a guess: {_GUESSES.get(self.match, 'it is spelt a little differently')}."
        if self.is_live:
            words += " They are live now."
        elif self.played:
            words += f" Played {self.played}."
        return words

    def board(self, shown: Callable[[str], str] = str) -> str:
        """The ghost's hero and its cards from left to right. Empty where neither was read."""
        cards = self.matchup.get("board") or []
        names = [shown(card["name"]) for card in cards if card["name"]]
        if unknown := len(cards) - len(names):
            names.append(counted(unknown, "unknown card"))
        hero = shown(self.matchup.get("hero") or "")
        return (f"{hero or 'Board'}: {', '.join(names)}" if names else hero)[:_LONGEST_BOARD]


def newest_first(sightings: Sequence[Sighting]) -> list[Sighting]:
    return sorted(sightings, key=lambda each: (each.matchup["played_at"] or "", each.matchup["id"]), reverse=True)


def headline(sightings: Sequence[Sighting]) -> str:
    return "A ghost that you follow has appeared" if len(sightings) == 1 else f"{len(sightings)} new ghost fights"


def page_of(names: Sequence[str]) -> str:
    """The page with the fights of these names, relative to the site."""
    return "?" + urlencode({"q": names[0]} if len(names) == 1 else {"player": ",".join(names[:NAMES_ON_A_PAGE])})


def for_discord(opening: str, sightings: Sequence[Sighting], site: SiteSettings, names: Sequence[str] = ()) -> Post:
    """As many fights as fit, and the first one's picture. The page of the `names` has the others.

    All the facts are in the text, as a server or a reader can turn pictures off.
    """

    def rest(number: int) -> str:
        words = f"And {number} more"
        return link(words, f"{site.public_url}/{page_of(names)}") if site.public_url and names else f"{words}."

    content = fitted(opening, [_entry(each, site) for each in sightings], rest)
    return Post(content, embeds=[_picture(sightings[0], site)] if site.server_url else [])


def fitted(opening: str, entries: Sequence[str], rest: Callable[[int], str]) -> str:
    """One message, with as many entries as fit. `rest` words how many do not."""
    whole = "\n".join([opening, *entries])
    if len(whole) <= MOST_CHARACTERS:
        return whole
    content, room = opening, MOST_CHARACTERS - len(rest(len(entries))) - 1
    left = list(entries)
    while len(content) + 1 + len(left[0]) <= room:
        content += f"\n{left.pop(0)}"
    return f"{content}\n{rest(len(left))}"


def for_push(sightings: Sequence[Sighting], names: Sequence[str], tag: str) -> dict[str, str]:
    """`page` is relative to the site, wherever the browser found that."""
    lines = [sighting.sentence()[:200] for sighting in sightings[:_LINES_IN_A_PUSH]]
    lines += [f"And {len(sightings) - len(lines)} more."] if len(sightings) > len(lines) else []
    page = _fight_query(sightings[0]) if len(sightings) == 1 else page_of(names)
    return {"title": headline(sightings), "body": "\n".join(lines), "page": page, "tag": tag}


def link(words: str, url: str) -> str:
    """Nothing in the address can end it, and Discord adds no preview of its own."""
    return f"[{words}](<{quote(url, safe=':/?&=#%+,;')}>)"


def _entry(sighting: Sighting, site: SiteSettings) -> str:
    entry = f"- {sighting.sentence(as_text)} {link('Watch', sighting.matchup['url'])}"
    if site.public_url:
        entry += f" · {link('Fight page', f'{site.public_url}/{_fight_query(sighting)}')}"
    return f"{entry}\n  {board}" if (board := sighting.board(as_text)) else entry


def _picture(sighting: Sighting, site: SiteSettings) -> dict[str, Any]:
    # Discord keeps a picture by its address, which must therefore change when the fight is corrected.
    version = zlib.crc32(f"{sighting.outcome()} {sighting.board()}".encode())
    return {
        "title": sighting.outcome(as_text)[:256],
        "url": f"{site.public_url}/{_fight_query(sighting)}",
        "image": {"url": f"{site.server_url}/preview.png{_fight_query(sighting)}&v={version}"},
        "timestamp": sighting.matchup["played_at"],  # shown in the reader's own time zone
    }


def _fight_query(sighting: Sighting) -> str:
    return "?" + urlencode({"matchup": sighting.matchup["id"]})
