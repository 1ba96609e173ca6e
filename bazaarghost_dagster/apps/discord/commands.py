"""The bot's commands: how Discord is told of them, and what each answers."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from bazaarghost_dagster.apps.discord.interactions import MANAGE_CHANNELS, Interaction
from bazaarghost_dagster.pipeline.notifying.wording import Sighting, for_discord
from bazaarghost_dagster.platforms.discord import as_text
from bazaarghost_dagster.stores import Stores, forgotten
from bazaarghost_dagster.stores.control import followers
from bazaarghost_dagster.stores.control.followers import MOST_NAMES, Follow
from bazaarghost_dagster.stores.search.database import SearchDatabase

_TEXT, _CHANNEL, _TEXT_CHANNELS = 3, 7, [0, 5]
_IN_SERVERS, _IN_DMS = 0, 1
_FIGHTS_SHOWN = 8
_PLACES = {"dm": "by DM", "server": "in this server", "both": "by DM and in this server"}


def _command(name: str, description: str, *options: dict[str, Any], for_managers: bool = False) -> dict[str, Any]:
    reach: dict[str, Any] = {"contexts": [_IN_SERVERS, _IN_DMS]}
    if for_managers:
        reach = {"contexts": [_IN_SERVERS], "default_member_permissions": MANAGE_CHANNELS}
    return {"name": name, "description": description, "options": list(options), **reach}


def _option(name: str, description: str, kind: int = _TEXT, **more: object) -> dict[str, Any]:
    return {"name": name, "description": description, "type": kind, **more}


_NAME = _option("name", "A name in The Bazaar", required=True, autocomplete=True, max_length=64)
_WHERE = [{"name": words[0].upper() + words[1:], "value": value} for value, words in _PLACES.items()]
DEFINITIONS = [
    _command("search", "Find a ghost's fights on streams", _NAME),
    _command(
        "notify",
        "Start or stop hearing of a ghost's new fights",
        _NAME,
        _option("where", "Default: by DM", choices=_WHERE),
    ),
    _command("list", "Show the names that you follow"),
    _command(
        "setchannel",
        "Choose the channel for this server's notices",
        _option("channel", "Default: this one", _CHANNEL, channel_types=_TEXT_CHANNELS),
        for_managers=True,
    ),
    _command("clearchannel", "Stop this server's notices", for_managers=True),
    _command("help", "Show what this bot does"),
    _command("forget", "Delete all that this bot holds on you"),
]


def help_text() -> str:
    lines = (f"`/{command['name']}` {command['description']}." for command in DEFINITIONS)
    return "\n".join(["Your ghost fights streamers in The Bazaar. This bot finds the moment.", *lines])


def suggestions(asked: Interaction, database: SearchDatabase) -> list[dict[str, str]]:
    """What was typed comes first for `/notify`, since a name can be followed before it has ever been seen."""
    typed = asked.option("name").strip()[:64]
    found = database.rpc("suggest_names", {"query": typed, "page_size": 10}) if len(typed) > 1 else []
    names = [row["name"] for row in found if row["match"] != "covered"]
    if asked.command == "notify" and followers.followable(typed) and typed.lower() not in map(str.lower, names):
        names.insert(0, typed)
    return [{"name": name[:100], "value": name[:64]} for name in names]


def search(asked: Interaction, database: SearchDatabase, site: str | None) -> str:
    query = asked.option("name").strip()
    if not (rows := database.rpc("search_matchups", {"query": query, "page_size": _FIGHTS_SHOWN + 1})):
        return f"No sign of {as_text(query)} yet. `/notify` tells you when that changes."
    sightings = [Sighting(row, row["match"]) for row in rows[:_FIGHTS_SHOWN]]
    page = site and f"{site}/?{urlencode({'q': query})}"
    opening = f"**{'The first fights' if rows[_FIGHTS_SHOWN:] else 'Fights'} found for {as_text(query)}**"
    return for_discord(f"{opening} ([see all](<{page}>))" if page else opening, sightings, page)


def notify(asked: Interaction, stores: Stores) -> str:
    if not (name := followers.followable(asked.option("name"))):
        return "A name is 2 to 32 letters, digits, `_`, `.` or `-`, and starts with a letter or digit."
    where = asked.option("where") if asked.option("where") in _PLACES else None
    if where in ("server", "both") and not asked.guild_id:
        return "Use this command in the server that should announce it."
    wanted = Follow(name, where != "server", asked.guild_id if where in ("server", "both") else None)
    control = stores.control
    with control.transaction():
        follower_id = followers.enrol(control, "discord", asked.user_id)
        follows = {each.name.lower(): each for each in followers.follows_of(control, "discord", asked.user_id)}
        before = follows.pop(name.lower(), None)
        if before and (not where or (before.is_direct, before.guild_id) == (wanted.is_direct, wanted.guild_id)):
            followers.keep_only(control, follower_id, list(follows))
            forgotten.note(stores.home, "discord", asked.user_id, [name])
            return f"You no longer follow {as_text(name)}."
        if not before and len(follows) >= MOST_NAMES:
            return f"You can follow {MOST_NAMES} names at most. `/list` shows them, and `/notify` stops one."
        followers.follow(control, follower_id, wanted)
    answer = f"You will hear of the new fights of {as_text(name)} {_PLACES[where or 'dm']}. The same command stops it."
    if before and before.guild_id not in (None, asked.guild_id):
        answer += " The server that announced this name until now no longer does."
    if wanted.guild_id and not followers.server_channel(control, wanted.guild_id):
        return f"{answer}\nThis server announces nothing until someone who may manage channels uses `/setchannel`."
    return answer


def list_names(asked: Interaction, stores: Stores) -> str:
    def places(follow: Follow) -> str:
        server = follow.guild_id and ("here" if follow.guild_id == asked.guild_id else "in a server")
        return ", ".join(filter(None, ["DM" if follow.is_direct else None, server]))

    if not (follows := followers.follows_of(stores.control, "discord", asked.user_id)):
        return "You follow nobody. `/notify` follows a name."
    # A name has no backtick, and in a code span needs no escapes, which could make the list too long.
    return "\n".join(["**You follow**", *(f"- `{each.name}` ({places(each)})" for each in follows)])


def set_channel(asked: Interaction, stores: Stores) -> str:
    if not (asked.guild_id and asked.may_manage_channels):
        return "Only those who may manage a server's channels can do that, in that server."
    if asked.command == "clearchannel":
        followers.set_server_channel(stores.control, asked.guild_id, None)
        return "This server gets no more notices."
    channel_id = asked.option("channel") or asked.channel_id or ""
    if not re.fullmatch(r"[0-9]{1,20}", channel_id):
        return "Name a channel."
    followers.set_server_channel(stores.control, asked.guild_id, channel_id)
    return f"This server's notices go to <#{channel_id}>. The bot must be allowed to see it and send messages there."


def forget(asked: Interaction, stores: Stores) -> str:
    followers.forget(stores.control, "discord", asked.user_id)
    forgotten.note(stores.home, "discord", asked.user_id, [forgotten.EVERY_NAME])
    return "Your id, the names that you followed and the record of your notices are deleted."


ABOUT_FOLLOWERS: dict[str, Callable[[Interaction, Stores], str]] = {
    "notify": notify,
    "list": list_names,
    "setchannel": set_channel,
    "clearchannel": set_channel,
    "forget": forget,
}
