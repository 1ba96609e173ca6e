"""`/notify`, `/list` and `/forget`: the names that a user follows, and where they hear of them."""

from collections.abc import Sequence
from dataclasses import replace

from bazaarghost_dagster.apps.discord.interactions import Interaction
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.notifying.wording import NAMES_ON_A_PAGE, fitted
from bazaarghost_dagster.platforms.discord import Discord, DiscordUnreachable, Post, as_text
from bazaarghost_dagster.platforms.settings import DiscordSettings
from bazaarghost_dagster.stores import Stores, forgotten
from bazaarghost_dagster.stores.control import followers
from bazaarghost_dagster.stores.control.followers import MOST_NAMES, Follow
from bazaarghost_dagster.stores.postgres.connection import Connection

PLACES = {"dm": "by DM", "server": "in this server", "both": "by DM and in this server"}
_ALLOW_DMS = "Join a server that has this bot, and allow Direct Messages in that server's Privacy Settings"


def notify(asked: Interaction, stores: Stores) -> str:
    """Starts the names at the place, or stops them there if all of them go there already."""
    names = [name for name in map(followers.followable, asked.names) if name]
    if not names or len(names) < len(asked.names):
        return "A name is 2 to 32 letters, digits, `_`, `.` or `-`, and starts with a letter or digit."
    if len(names) > NAMES_ON_A_PAGE:
        return f"Give at most {NAMES_ON_A_PAGE} names at a time."
    where = asked.option("where") if asked.option("where") in PLACES else None
    if where in ("server", "both") and not asked.guild_id:
        return "Use this command in the server that should announce it."
    wanted = [
        Follow(name, where != "server", asked.guild_id if where in ("server", "both") else None) for name in names
    ]
    follows = followers.follows_of(stores.control, "discord", asked.user_id)
    if where and all(_is_among(each, follows) for each in wanted):
        return _stop(asked, stores, wanted)
    if not where and all(_of_name(name, follows) for name in names):
        return _stop(asked, stores, [each for name in names for each in _of_name(name, follows)])
    return _start(asked, stores, wanted)


def list_names(asked: Interaction, stores: Stores) -> str:
    if not (follows := followers.follows_of(stores.control, "discord", asked.user_id)):
        return "You follow nobody. `/notify` follows a name."
    opening = "\n".join([*_warnings(asked, stores.control), "**You follow**"])
    entries = [_entry(asked, _of_name(name, follows)) for name in dict.fromkeys(each.name for each in follows)]
    return fitted(opening, entries, lambda number: f"And {number} more.")


def forget(asked: Interaction, stores: Stores) -> str:
    followers.forget(stores.control, "discord", asked.user_id)
    forgotten.note(stores.home, "discord", asked.user_id, [forgotten.EVERY_NAME])
    return "Your id, the names that you followed and the record of your notices are deleted."


def _start(asked: Interaction, stores: Stores, wanted: list[Follow]) -> str:
    control, lines, dm_channel_id = stores.control, [], None
    too_many = f"You can follow {MOST_NAMES} names at most. `/list` shows them, and `/notify` stops one."
    if not _has_room(asked, control, wanted):
        return too_many
    if wanted[0].is_direct:
        try:
            with Discord(stores.home.settings(DiscordSettings)) as discord:
                greeting = Post(f"New fights of {_subject(wanted)} will arrive here. To stop, repeat the `/notify`.")
                dm_channel_id = discord.send_dm(asked.user_id, greeting)
        except DiscordUnreachable:
            lines.append(f"Discord refuses this bot's DMs to you, so none are set up. {_ALLOW_DMS}, then try again.")
            if not wanted[0].guild_id:
                return f"{lines[0]} Or use `where` to hear in a server."
            wanted = [replace(each, is_direct=False) for each in wanted]
    with control.transaction():
        follower_id = followers.enrol(control, "discord", asked.user_id)
        if not _has_room(asked, control, wanted):  # again under the lock, for two commands at once
            return too_many
        for each in wanted:
            followers.follow(control, follower_id, each)
        if dm_channel_id:
            followers.note_dm_sent(control, follower_id, dm_channel_id)
    place = PLACES["dm" if not wanted[0].guild_id else "both" if wanted[0].is_direct else "server"]
    lines.append(f"You will hear of the new fights of {_subject(wanted)} {place}.")
    if len(lines) == 1:
        lines[0] += " The same command stops it."
    return "\n".join([*lines, *_warnings(asked, control)])


def _stop(asked: Interaction, stores: Stores, unwanted: list[Follow]) -> str:
    control = stores.control
    with control.transaction():
        follower_id = followers.enrol(control, "discord", asked.user_id)
        for each in unwanted:
            followers.unfollow(control, follower_id, each)
        follows = followers.follows_of(control, "discord", asked.user_id)
        left = {each.name: _of_name(each.name, follows) for each in unwanted}
        forgotten.note(stores.home, "discord", asked.user_id, [name for name in left if not left[name]])
    if not (entries := [_entry(asked, each) for each in left.values() if each]):
        return f"You no longer follow {_subject(unwanted)}."
    stopped = f"You will no longer hear of {_subject(unwanted)} {PLACES[asked.option('where')]}. You still follow:"
    return "\n".join([stopped, *entries])


def _warnings(asked: Interaction, control: Connection) -> list[str]:
    """Whatever keeps their notices from arriving where they asked for them."""
    warnings = []
    if since := followers.dm_refused_at(control, asked.user_id):
        warnings.append(
            f"Discord has refused your DMs since <t:{int(since.timestamp())}:D>, so you missed fights that `/search`"
            f" finds. {_ALLOW_DMS}. The next fight is tried again."
        )
    troubles = followers.troubled_servers(control, asked.user_id)
    for is_here, was_refused in sorted({(guild == asked.guild_id, refused) for guild, refused in troubles.items()}):
        server = "This server" if is_here else "Another of your servers"
        trouble = "refuses the bot's notices, so they come by DM" if was_refused else "announces nothing"
        warnings.append(f"{server} {trouble} until someone who may manage channels uses `/setchannel` there.")
    return warnings


def _entry(asked: Interaction, follows: Sequence[Follow]) -> str:
    """One name, and everywhere that it goes."""
    servers = {each.guild_id for each in follows if each.guild_id}
    places = ["DM"] if follows[0].is_direct else []
    places += ["here"] if asked.guild_id in servers else []
    if others := len(servers - {asked.guild_id}):
        places.append(counted(others, "other server" if asked.guild_id else "server"))
    # A name has no backtick, so in a code span it needs no escapes.
    return f"- `{follows[0].name}` ({', '.join(places)})"


def _has_room(asked: Interaction, control: Connection, wanted: Sequence[Follow]) -> bool:
    """Whoever was imported with more names than the limit can still give those another place."""
    names = {each.name.lower() for each in followers.follows_of(control, "discord", asked.user_id)}
    return len(names | {each.name.lower() for each in wanted}) <= max(MOST_NAMES, len(names))


def _is_among(wanted: Follow, follows: Sequence[Follow]) -> bool:
    return any(
        (each.is_direct or not wanted.is_direct) and wanted.guild_id in (None, each.guild_id)
        for each in _of_name(wanted.name, follows)
    )


def _of_name(name: str, follows: Sequence[Follow]) -> list[Follow]:
    return [each for each in follows if each.name.lower() == name.lower()]


def _subject(follows: Sequence[Follow]) -> str:
    return as_text(", ".join(dict.fromkeys(each.name for each in follows)))
