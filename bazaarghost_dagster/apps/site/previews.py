"""The title, description and picture of a page, which Discord and the like show for a link to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bazaarghost_dagster.apps.site.pictures import Card, can_draw
from bazaarghost_dagster.base.wording import clock, counted
from bazaarghost_dagster.pipeline.notifying.wording import NAMES_ON_A_PAGE
from bazaarghost_dagster.platforms.registry import platform_of_id
from bazaarghost_dagster.stores.search.database import SearchDatabase
from sfot.cards.records import SLOTS, BoardCard

# The argument of `get_<kind>`, by the query parameter that names a page of that kind.
# The first that an address has decides, and the later ones are its filters.
_ARGUMENTS = {"matchup": "id", "vod": "id", "player": "name", "card": "card", "hero": "hero", "streamer": "streamer"}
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
    if query := parameters.get("q", "").strip():
        return "player", query
    if not (kind := next((kind for kind in _ARGUMENTS if parameters.get(kind)), None)):
        return None
    kind, subject = (
        ("matchup", parameters["at"]) if kind == "vod" and parameters.get("at") else (kind, parameters[kind])
    )
    return kind, subject if kind == "player" else subject.rstrip(_AFTER_A_LINK)


def find_preview(database: SearchDatabase, kind: str, subject: str) -> Preview:
    """It never repeats `subject`, which would let anyone put their own words under our name."""
    if kind == "player":
        return _find_player(database, subject)
    if not (rows := database.rpc(f"get_{kind}", {_ARGUMENTS[kind]: subject})):
        return _GONE.get(kind, Preview())
    row = rows[0]
    if kind == "matchup":
        return describe_matchup(row)
    fights = counted(row["matchups"], "ghost fight")
    if kind in ("card", "hero"):
        board = (BoardCard((SLOTS - row["size"]) // 2, row["size"], row["id"], row["name"]),) if kind == "card" else ()
        card = Card(kind, _drawable(row["name"], f"A {kind}"), fights, footnote=_record(row), board=board)
        return Preview(f"{row['name']} against streamers", f"{': '.join(filter(None, [fights, _record(row)]))}.", card)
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


def _find_player(database: SearchDatabase, typed: str) -> Preview:
    def find(name: str) -> list[dict[str, Any]]:
        # A name may end in a full stop, and so may the sentence that held its link.
        spellings = dict.fromkeys([name, name.rstrip(_AFTER_A_LINK)])
        return next(filter(None, (database.rpc("get_player", {"name": each}) for each in spellings)), [])

    found = {row["name"]: row for name in typed.split(",")[:NAMES_ON_A_PAGE] for row in find(name)}
    rows = find(",".join(found)) if len(found) > 1 else list(found.values())
    if not rows:
        return Preview()
    row, name = rows[0], " and ".join(found)
    fights = counted(row["matchups"], "fight")
    card = Card("The ghost of", _drawable(name, "A player"), f"{fights} on streams", row["latest_rank"], _record(row))
    return Preview(f"{name}'s ghost", f"Watch {fights} on other people's streams.", card)


def _record(row: Mapping[str, Any]) -> str:
    return f"{row['won']:,} won, {row['lost']:,} lost" if row["won"] + row["lost"] else ""


def _drawable(name: str | None, other: str | None) -> str:
    usable = (each for each in (name, other) if each and can_draw(each) and not platform_of_id(each).id_prefix)
    return " ".join(next(usable, "a streamer").split())[:64]


def _describe_result(row: Mapping[str, Any]) -> str:
    outcome, day = {"ghost": "won", "streamer": "lost"}.get(row.get("winner") or ""), row.get("day")
    if outcome:
        return f"The ghost {outcome}{f' on day {day}' if day else ''}"
    return f"Day {day}, result unknown" if day else "Result unknown"


def describe_matchup(row: Mapping[str, Any]) -> Preview:
    name = row["name"] + ("…" if row["state"] == "partial" else "") if row["name"] else "A nameless ghost"
    rank = f"{row['rank']} " if row["rank"] else ""
    video = f"“{row['title']}”" if row["title"] else "the video"
    played = row["played_at"] and datetime.fromisoformat(row["played_at"])
    day = f", on {played.day} {played:%B %Y}" if played else ""
    hero = f"{row['hero']} " if row.get("hero") else ""
    board = tuple(BoardCard(**each) for each in row.get("board") or ())
    cards = ", ".join(each.name or "an unknown card" for each in board)
    result, has_won = _describe_result(row), {"ghost": True, "streamer": False}.get(row.get("winner") or "")
    article = "An" if f"{rank}{hero}".startswith(tuple("AEIOU")) else "A"
    sentences = [
        result,
        f"{article} {rank}{hero}ghost's fight at {clock(row['time'])} of {video}{day}",
        cards and f"Board: {cards}",
    ]
    description = " ".join(f"{sentence}." for sentence in sentences if sentence)
    versus = f"vs {_drawable(row['streamer'], row['streamer_login'])}" if row["streamer"] else ""
    card = Card(f"{rank}{hero}ghost", _drawable(name, "A ghost"), versus, row["rank"], result, has_won, board)
    return Preview(f"{name} vs {row['streamer']}" if row["streamer"] else name, description, card)
