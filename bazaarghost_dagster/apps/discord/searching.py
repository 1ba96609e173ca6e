"""`/search`, its menu that posts a fight to the channel, and the names that are offered while one is typed."""

from dataclasses import replace
from typing import Any

from bazaarghost_dagster.apps.discord.interactions import Interaction
from bazaarghost_dagster.pipeline.notifying import wording
from bazaarghost_dagster.pipeline.notifying.wording import NAMES_ON_A_PAGE, Sighting
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.platforms.discord import Post, as_text
from bazaarghost_dagster.stores.control import followers
from bazaarghost_dagster.stores.search.database import SearchDatabase

_FIGHTS_SHOWN = 8
_LONGEST_CHOICE = 100  # characters, in a menu or a suggestion
_ROW, _MENU = 1, 3  # kinds of component


def suggestions(asked: Interaction, database: SearchDatabase) -> list[dict[str, str]]:
    """For the last name typed. With `/notify` it comes first itself, as a name can be followed before it is seen."""
    *earlier, typed = asked.names or [""]
    found = database.rpc("suggest_names", {"query": typed[:64], "page_size": 10}) if len(typed) > 1 else []
    names = [row["name"] for row in found if row["match"] != "covered"]
    if asked.command == "notify" and followers.followable(typed) and typed.lower() not in map(str.lower, names):
        names.insert(0, typed)
    choices = [", ".join([*earlier, name]) for name in names]
    return [{"name": each, "value": each} for each in choices if len(each) <= _LONGEST_CHOICE]


def search(asked: Interaction, database: SearchDatabase, site: SiteSettings) -> Post:
    if not 1 <= len(names := asked.names) <= NAMES_ON_A_PAGE:
        return Post(f"Give a name, or up to {NAMES_ON_A_PAGE} with commas between them.")
    subject = as_text(", ".join(names))
    if not (found := _find(database, names)):
        return Post(f"No sign of {subject} yet. `/notify` tells you when that changes.")
    shown = found[:_FIGHTS_SHOWN]
    opening = f"**{'Fights' if shown == found else f'The first {len(shown)} fights'} found for {subject}**"
    if site.public_url:
        opening += f" ({wording.link('see all', f'{site.public_url}/{wording.page_of(names)}')})"
    answer = wording.for_discord(opening, shown, site)
    return replace(answer, components=[_menu(shown)]) if asked.guild_id else answer


def post_fight(asked: Interaction, database: SearchDatabase, site: SiteSettings) -> Post:
    """It is read afresh, since it may have been hidden or corrected after the search."""
    rows = [row for chosen in asked.chosen[:1] for row in database.rpc("get_matchup", {"id": chosen}) if row["name"]]
    if not rows:
        return Post("That fight is gone: its video has expired, or it was removed.")
    fight = wording.for_discord(f"Shared by <@{asked.user_id}>", [Sighting(rows[0], "exact")], site)
    return replace(fight, is_public=True)


def _find(database: SearchDatabase, names: list[str]) -> list[Sighting]:
    """One more than is shown, if there are so many."""
    found: dict[str, Sighting] = {}
    for name in names:
        for row in database.rpc("search_matchups", {"query": name, "page_size": _FIGHTS_SHOWN + 1}):
            if row["id"] not in found or found[row["id"]].is_a_guess:
                found[row["id"]] = Sighting(row, row["match"])
    if len(names) == 1:
        return list(found.values())
    return sorted(wording.newest_first(list(found.values())), key=lambda each: each.is_a_guess)


def _menu(sightings: list[Sighting]) -> dict[str, Any]:
    options = [
        {"label": each.outcome()[:_LONGEST_CHOICE], "description": each.played, "value": each.matchup["id"]}
        for each in sightings
    ]
    menu = {"type": _MENU, "custom_id": "post", "placeholder": "Post a fight to this channel", "options": options}
    return {"type": _ROW, "components": [menu]}
