"""What Discord and the like show for a link to one of the site's pages."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bazaarghost_dagster.apps.site.wording import counted, headline, summary
from bazaarghost_dagster.stores.search.database import SearchDatabase


@dataclass(frozen=True)
class Preview:
    title: str
    description: str


HOME_PREVIEW = Preview(
    "Bazaar Ghost: watch your ghost fight",
    "Type your name from The Bazaar, and jump to the moment a streamer met your board.",
)


def _matchup(row: Mapping[str, Any]) -> Preview:
    return Preview(headline(row), summary(row))


def _player(row: Mapping[str, Any]) -> Preview:
    return Preview(f"{row['name']}'s ghost", f"Watch {counted(row['matchups'], 'fight')} on other people's streams.")


def _streamer(row: Mapping[str, Any]) -> Preview:
    fights = f"{counted(row['matchups'], 'ghost fight')} in {counted(row['vods'], 'video')}."
    return Preview(f"Ghosts met by {row['display_name']}", fights)


def _vod(row: Mapping[str, Any]) -> Preview:
    by = f" with {row['streamer']}" if row["streamer"] else ""
    return Preview(row["title"] or "A video of The Bazaar", f"{counted(row['matchups'], 'ghost fight')}{by}.")


# By the page's query parameter: the function that describes it, that function's argument, and the wording.
_PAGES: dict[str, tuple[str, str, Callable[[Mapping[str, Any]], Preview]]] = {
    "matchup": ("get_matchup", "id", _matchup),
    "vod": ("get_vod", "id", _vod),
    "player": ("get_player", "name", _player),
    "streamer": ("get_streamer", "streamer", _streamer),
}


def find_preview(database: SearchDatabase, parameters: Mapping[str, str]) -> Preview:
    # A search's preview would let anyone put their own words under our name.
    if "q" in parameters:
        return HOME_PREVIEW
    for parameter, (function, argument, describe) in _PAGES.items():
        if parameter in parameters:
            rows = database.rpc(function, {argument: parameters[parameter]})
            return describe(rows[0]) if rows else HOME_PREVIEW
    return HOME_PREVIEW
