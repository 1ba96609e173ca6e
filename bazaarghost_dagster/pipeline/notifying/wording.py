"""What a notification says. Pure rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from bazaarghost_dagster.platforms.discord import MOST_CHARACTERS, as_text

_LINES_IN_A_PUSH = 4
_ROOM_FOR_THE_REST = 200  # characters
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

    def sentence(self, shown: Callable[[str], str] = str) -> str:
        """`shown` is applied to the words that are not ours."""
        row = self.matchup
        name = shown(row["name"]) + ("…" if row["state"] == "partial" else "")
        verb = {"ghost": "beat", "streamer": "lost to"}.get(row.get("winner") or "", "met")
        words = f"{name} {verb} {shown(row['streamer'] or 'a streamer')}"
        words += f" on day {row['day']}." if row.get("day") else "."
        if self.match not in ("exact", "case"):
            words += f" This name is a guess: {_GUESSES.get(self.match, 'it is spelt a little differently')}."
        if self.is_live:
            words += " They are live now."
        elif row["played_at"]:
            played_at = datetime.fromisoformat(row["played_at"]).astimezone(UTC)
            words += f" Played {played_at.day} {played_at:%b %Y, %H:%M} UTC."
        return words


def headline(sightings: Sequence[Sighting]) -> str:
    return "A ghost that you follow has appeared" if len(sightings) == 1 else f"{len(sightings)} new ghost fights"


def for_discord(opening: str, sightings: Sequence[Sighting], more_at: str | None) -> str:
    """A line for each that fits. `more_at` is a page that has the others."""
    content = opening
    for index, sighting in enumerate(sightings):
        line = f"\n- {sighting.sentence(as_text)} [Watch](<{_link(sighting.matchup['url'])}>)"
        if len(content + line) > MOST_CHARACTERS - _ROOM_FOR_THE_REST:
            rest = f"And {len(sightings) - index} more"
            fits = more_at and len(_link(more_at)) < _ROOM_FOR_THE_REST - 40
            return f"{content}\n[{rest}](<{_link(more_at)}>)" if more_at and fits else f"{content}\n{rest}."
        content += line
    return content


def for_push(sightings: Sequence[Sighting], followed: str, tag: str) -> dict[str, str]:
    """`page` is relative to the site, wherever the browser found that."""
    lines = [sighting.sentence()[:200] for sighting in sightings[:_LINES_IN_A_PUSH]]
    lines += [f"And {len(sightings) - len(lines)} more."] if len(sightings) > len(lines) else []
    page = {"matchup": sightings[0].matchup["id"]} if len(sightings) == 1 else {"q": followed}
    return {"title": headline(sightings), "body": "\n".join(lines), "page": f"?{urlencode(page)}", "tag": tag}


def _link(url: str) -> str:
    """Nothing in it can end a markdown link."""
    return quote(url, safe=":/?&=#%+,;")
