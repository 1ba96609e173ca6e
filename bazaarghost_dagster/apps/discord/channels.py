"""`/setchannel` and `/clearchannel`: where a server's notices go."""

import re

from bazaarghost_dagster.apps.discord.interactions import Interaction
from bazaarghost_dagster.platforms.discord import Discord, DiscordUnreachable, Post
from bazaarghost_dagster.platforms.settings import DiscordSettings, Permission
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import followers

_PRIVATE_THREAD = 12
THREADS = [10, 11, _PRIVATE_THREAD]  # kinds of channel
_ONLY_MANAGERS = "Only those who may manage a server's channels can do that, in that server."


def set_channel(asked: Interaction, stores: Stores) -> str:
    if not (asked.guild_id and asked.may_manage_channels):
        return _ONLY_MANAGERS
    channel_id = asked.option("channel") or asked.channel_id or ""
    if not re.fullmatch(r"[0-9]{1,20}", channel_id):
        return "Name a channel."
    is_here = channel_id == asked.channel_id
    obstacle = _obstacle_here(asked) if is_here else None
    # Discord says what the bot may do only where the command was sent, and not whether it is in a private thread.
    if not obstacle and (not is_here or asked.channel_type == _PRIVATE_THREAD):
        obstacle = _obstacle_to_a_greeting(stores, channel_id)
    if obstacle:
        return f"Nothing has changed, as the bot cannot post in <#{channel_id}>. {obstacle}"
    followers.set_server_channel(stores.control, asked.guild_id, channel_id)
    answer = f"This server's notices go to <#{channel_id}>."
    if is_here and asked.bot_lacks(Permission.EMBED_LINKS):
        answer += " For their pictures to show, give the bot **Embed Links** here."
    return answer


def clear_channel(asked: Interaction, stores: Stores) -> str:
    if not (asked.guild_id and asked.may_manage_channels):
        return _ONLY_MANAGERS
    followers.set_server_channel(stores.control, asked.guild_id, None)
    return "This server gets no more notices."


def _obstacle_here(asked: Interaction) -> str | None:
    if asked.is_locked_thread:
        return "This thread is locked."
    sending = Permission.SEND_MESSAGES_IN_THREADS if asked.channel_type in THREADS else Permission.SEND_MESSAGES
    missing = [each.label for each in (Permission.VIEW_CHANNEL, sending) if asked.bot_lacks(each)]
    return f"Give it **{'** and **'.join(missing)}** here, then try again." if missing else None


def _obstacle_to_a_greeting(stores: Stores, channel_id: str) -> str | None:
    try:
        with Discord(stores.home.settings(DiscordSettings)) as discord:
            discord.post(channel_id, Post("This server's notices of ghost fights will arrive here."))
    except DiscordUnreachable as refusal:
        return f"{refusal} Let it see that channel and send messages there, or add it to the thread, then try again."
    return None
