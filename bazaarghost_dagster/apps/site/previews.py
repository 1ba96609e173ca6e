"""The title, description and picture of a page, which Discord and the like show for a link to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bazaarghost_dagster.apps.site.pictures import Card, can_draw
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.platforms.registry import platform_of_id
from bazaarghost_dagster.stores.search.database import SearchDatabase

# The argument of `get_<kind>`, by the query parameter that names a page of that kind.
_ARGUMENTS = {"matchup": "id", "vod": "id", "player": "name", "streamer": "streamer"}
_AFTER_A_LINK = ".,;:!?)]>'\""  # chat apps take the end of a sentence for part of it


@dataclass(frozen=True)
class Preview:
    title: str = "Bazaar Ghost: watch your ghost fight"
    description: str = "Type your name from The Bazaar, and jump to the moment a streamer met your board."
    card: Card | None = None


_GONE = {
    "matchup": Preview(
        "This fight is gone",
        "Its video has expired or been taken down, or the fight was removed.",
        Card(
            "A shared fight", "This fight is gone", "It has expired, or was removed", footnote="Search for newer ones"
        ),
    ),
    "vod": Preview("This video is gone", "It has expired or been taken down, and its fights went with it."),
}


def page_named(parameters: Mapping[str, str]) -> tuple[str, str] | None:
    """The kind of page and its subject. A link from a video's page is to one fight in it."""
    # A search's preview would let anyone put their own words under our name.
    if "q" in parameters or not (kind := next((kind for kind in _ARGUMENTS if parameters.get(kind)), None)):
        return None
    kind, subject = (
        ("matchup", parameters["at"]) if kind == "vod" and parameters.get("at") else (kind, parameters[kind])
    )
    return kind, subject if kind == "player" else subject.rstrip(_AFTER_A_LINK)


def find_preview(database: SearchDatabase, kind: str, subject: str) -> Preview:
    if not (rows := database.rpc(f"get_{kind}", {_ARGUMENTS[kind]: subject})):
        return _GONE.get(kind, Preview())
    row = rows[0]
    if kind == "matchup":
        return describe_matchup(row)
    fights = counted(row["matchups"], "fight" if kind == "player" else "ghost fight")
    if kind == "player":
        record = f"{row['won']:,} won, {row['lost']:,} lost" if row["won"] + row["lost"] else ""
        card = Card(
            "The ghost of", _drawable(row["name"], "A player"), f"{fights} on streams", row["latest_rank"], record
        )
        return Preview(f"{row['name']}'s ghost", f"Watch {fights} on other people's streams.", card)
    if kind == "streamer":
        totals = f"{fights} in {counted(row['vods'], 'video')}"
        card = Card(
            "Ghosts met by", _drawable(row["display_name"], row["login"]), totals, footnote="Is yours among them?"
        )
        return Preview(f"Ghosts met by {row['display_name']}", f"{totals}.", card)
    by = f" with {row['streamer']}" if row["streamer"] else ""
    card = Card(
        "A video by", _drawable(row["streamer"], row["streamer_login"]), fights, footnote="Is yours among them?"
    )
    return Preview(row["title"] or "A video of The Bazaar", f"{fights}{by}.", card)


def _drawable(name: str | None, other: str | None) -> str:
    usable = (each for each in (name, other) if each and can_draw(each) and not platform_of_id(each).id_prefix)
    return " ".join(next(usable, "a streamer").split())[:64]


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
    versus = f"vs {_drawable(row['streamer'], row['streamer_login'])}" if row["streamer"] else ""
    result, is_loss = describe_result(row).rstrip("."), row.get("winner") == "streamer"
    card = Card(f"{rank}ghost", _drawable(name, "A ghost"), versus, row["rank"], result, is_loss)
    return Preview(f"{name} vs {row['streamer']}" if row["streamer"] else name, description, card)
