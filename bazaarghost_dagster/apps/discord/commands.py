"""The bot's commands, as Discord is told of them."""

from collections.abc import Callable
from typing import Any

from bazaarghost_dagster.apps.discord import channels, following
from bazaarghost_dagster.apps.discord.interactions import Interaction
from bazaarghost_dagster.platforms.settings import Permission
from bazaarghost_dagster.stores import Stores

_TEXT, _CHANNEL = 3, 7  # kinds of option
_TEXT_CHANNELS = [0, 5, *channels.THREADS]
_IN_SERVERS, _IN_DMS = 0, 1


def _command(name: str, description: str, *options: dict[str, Any], for_managers: bool = False) -> dict[str, Any]:
    reach: dict[str, Any] = {"contexts": [_IN_SERVERS, _IN_DMS]}
    if for_managers:
        reach = {"contexts": [_IN_SERVERS], "default_member_permissions": Permission.MANAGE_CHANNELS.value}
    return {"name": name, "description": description, "options": list(options), **reach}


def _option(name: str, description: str, kind: int = _TEXT, **more: object) -> dict[str, Any]:
    return {"name": name, "description": description, "type": kind, **more}


_NAME = _option(
    "name", "A name in The Bazaar. If you were renamed: Old, New", required=True, autocomplete=True, max_length=170
)
_WHERE = [{"name": words[0].upper() + words[1:], "value": value} for value, words in following.PLACES.items()]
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


ABOUT_FOLLOWERS: dict[str, Callable[[Interaction, Stores], str]] = {
    "notify": following.notify,
    "list": following.list_names,
    "setchannel": channels.set_channel,
    "clearchannel": channels.clear_channel,
    "forget": following.forget,
}
