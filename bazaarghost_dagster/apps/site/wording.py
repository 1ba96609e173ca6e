"""Put a row of the search database into words, for feeds and link previews."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any


def headline(matchup: Mapping[str, Any]) -> str:
    name = matchup["name"] or "A nameless ghost"
    if matchup["name"] and matchup["state"] == "partial":
        name += "…"
    return f"{name} vs {matchup['streamer']}" if matchup["streamer"] else name


def summary(matchup: Mapping[str, Any]) -> str:
    minutes, seconds = divmod(int(matchup["time"]), 60)
    rank = f"{matchup['rank']} " if matchup["rank"] else ""
    video = f"“{matchup['title']}”" if matchup["title"] else "the video"
    day = f", on {_day(matchup['played_at'])}" if matchup["played_at"] else ""
    return f"A {rank}ghost's fight at {minutes // 60}:{minutes % 60:02}:{seconds:02} of {video}{day}."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _day(timestamp: str) -> str:
    moment = datetime.fromisoformat(timestamp)
    return f"{moment.day} {moment:%B %Y}"
