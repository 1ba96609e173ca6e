"""The title and description of a page, which Discord and the like show for a link to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.stores.search.database import SearchDatabase

# The argument of `get_<kind>`, by the query parameter that names a page of that kind.
_ARGUMENTS = {"matchup": "id", "vod": "id", "player": "name", "streamer": "streamer"}


@dataclass(frozen=True)
class Preview:
    title: str = "Bazaar Ghost: watch your ghost fight"
    description: str = "Type your name from The Bazaar, and jump to the moment a streamer met your board."


def find_preview(database: SearchDatabase, parameters: Mapping[str, str]) -> Preview:
    kind = next((kind for kind in _ARGUMENTS if kind in parameters), None)
    # A search's preview would let anyone put their own words under our name.
    if "q" in parameters or not kind or not (rows := database.rpc(f"get_{kind}", {_ARGUMENTS[kind]: parameters[kind]})):
        return Preview()
    if kind == "matchup":
        return describe_matchup(rows[0])
    row, fights = rows[0], counted(rows[0]["matchups"], "fight" if kind == "player" else "ghost fight")
    if kind == "player":
        return Preview(f"{row['name']}'s ghost", f"Watch {fights} on other people's streams.")
    if kind == "streamer":
        return Preview(f"Ghosts met by {row['display_name']}", f"{fights} in {counted(row['vods'], 'video')}.")
    by = f" with {row['streamer']}" if row["streamer"] else ""
    return Preview(row["title"] or "A video of The Bazaar", f"{fights}{by}.")


def describe_result(row: Mapping[str, Any]) -> str:
    """Empty where neither the winner nor the day is known."""
    outcome, day = {"ghost": "won", "streamer": "lost"}.get(row.get("winner") or ""), row.get("day")
    if outcome:
        return f"The ghost {outcome}{f' on day {day}' if day else ''}."
    return f"Day {day}." if day else ""


def describe_matchup(row: Mapping[str, Any]) -> Preview:
    name = row["name"] + ("…" if row["state"] == "partial" else "") if row["name"] else "A nameless ghost"
    minutes, seconds = divmod(int(row["time"]), 60)
    rank = f"{row['rank']} " if row["rank"] else ""
    video = f"“{row['title']}”" if row["title"] else "the video"
    played = row["played_at"] and datetime.fromisoformat(row["played_at"])
    day = f", on {played.day} {played:%B %Y}" if played else ""
    description = f"A {rank}ghost's fight at {minutes // 60}:{minutes % 60:02}:{seconds:02} of {video}{day}."
    description = " ".join(filter(None, [describe_result(row), description]))
    return Preview(f"{name} vs {row['streamer']}" if row["streamer"] else name, description)
