"""`control.followers`, `follows` and `server_channels`: who follows which name, and where to tell them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from psycopg.types.json import Jsonb

from bazaarghost_dagster.base.names import clean_name
from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

Service = Literal["discord", "push"]
MOST_NAMES = 25  # for one follower


@dataclass(frozen=True)
class Follow:
    """A name that is announced in several servers has one of these for each."""

    name: str
    is_direct: bool
    guild_id: str | None


def followable(text: str) -> str | None:
    """The name that it spells, if the game allows such a name."""
    name = clean_name(text)
    return name if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{1,31}", name) else None


def enrol(control: Connection, service: Service, address: str, push_keys: Mapping[str, str] | None = None) -> int:
    """Returns the follower's id. Their row stays locked until the transaction ends."""
    query = """
        insert into control.followers (service, address, push_keys) values (%s, %s, %s)
        on conflict (service, address) do update set push_keys = excluded.push_keys returning follower_id
    """
    return int(scalar(control, query, [service, address, push_keys and Jsonb(push_keys)]))


def follows_of(control: Connection, service: Service, address: str) -> list[Follow]:
    query = """
        select * from control.follows join control.followers using (follower_id)
        left join unnest(guild_ids) as guild_id on true
        where service = %s and address = %s order by lower(name), guild_id
    """
    return records(control, Follow, query, [service, address])


def follow(control: Connection, follower_id: int, wanted: Follow, since: str | None = None) -> None:
    """Wherever the name goes already, it goes on."""
    query = """
        insert into control.follows (follower_id, name, is_direct, guild_ids, since)
        values (%s, %s, %s, %s, coalesce(%s, now()))
        on conflict (follower_id, lower(name)) do update
        set is_direct = follows.is_direct or excluded.is_direct,
            guild_ids = array(select distinct unnest(follows.guild_ids || excluded.guild_ids) order by 1)
    """
    guild_ids = [wanted.guild_id] if wanted.guild_id else []
    control.execute(query, [follower_id, wanted.name, wanted.is_direct, guild_ids, since])


def unfollow(control: Connection, follower_id: int, unwanted: Follow) -> None:
    """Wherever else the name goes, it goes on."""
    row = "follower_id = %(id)s and lower(name) = lower(%(name)s)"
    is_direct, guild_ids = "is_direct and not %(is_direct)s", "array_remove(guild_ids, %(guild_id)s)"
    values = {"id": follower_id, **vars(unwanted)}
    control.execute(f"delete from control.follows where {row} and not ({is_direct}) and {guild_ids} = '{{}}'", values)
    control.execute(f"update control.follows set is_direct = {is_direct}, guild_ids = {guild_ids} where {row}", values)
    _forget_if_idle(control, follower_id)


def keep_only(control: Connection, follower_id: int, names: Sequence[str]) -> None:
    """Whoever is left with no name is forgotten."""
    query = "delete from control.follows where follower_id = %s and lower(name) <> all(%s)"
    control.execute(query, [follower_id, [name.lower() for name in names]])
    _forget_if_idle(control, follower_id)


def forget(control: Connection, service: Service, address: str) -> None:
    control.execute("delete from control.followers where service = %s and address = %s", [service, address])


def is_newer_than_our_push_keys(control: Connection, follower_id: int) -> bool:
    query = """
        select min(since) >= (select noted_at from control.facts where key = 'push_keys')
        from control.follows where follower_id = %s
    """
    return bool(scalar(control, query, [follower_id]))


def note_dm_sent(control: Connection, follower_id: int, channel_id: str) -> None:
    query = "update control.followers set dm_channel_id = %s, dm_refused_at = null where follower_id = %s"
    control.execute(query, [channel_id, follower_id])


def note_dm_refused(control: Connection, follower_id: int) -> None:
    query = "update control.followers set dm_refused_at = coalesce(dm_refused_at, now()) where follower_id = %s"
    control.execute(query, [follower_id])


def dm_refused_at(control: Connection, user_id: str) -> datetime | None:
    """When Discord first refused a DM to them, unless one has arrived since."""
    query = "select dm_refused_at from control.followers where service = 'discord' and address = %s"
    moment: datetime | None = scalar(control, query, [user_id])
    return moment


def troubled_servers(control: Connection, user_id: str) -> dict[str, bool]:
    """The servers that cannot announce their names: true for one whose channel refuses us, false for one with none."""
    query = """
        select guild_id, refused_at is not null as was_refused
        from control.follows join control.followers using (follower_id),
            unnest(guild_ids) as guild_id left join control.server_channels using (guild_id)
        where service = 'discord' and address = %s and (channel_id is null or refused_at is not null)
    """
    return {row["guild_id"]: row["was_refused"] for row in control.execute(query, [user_id])}


def note_channel_refused(control: Connection, channel_id: str) -> None:
    """It lasts until the server's channel is set again."""
    control.execute("update control.server_channels set refused_at = now() where channel_id = %s", [channel_id])


def server_channel(control: Connection, guild_id: str) -> str | None:
    query = "select channel_id from control.server_channels where guild_id = %s"
    channel_id: str | None = scalar(control, query, [guild_id])
    return channel_id


def set_server_channel(control: Connection, guild_id: str, channel_id: str | None) -> None:
    if channel_id is None:
        control.execute("delete from control.server_channels where guild_id = %s", [guild_id])
        return
    query = """
        insert into control.server_channels values (%s, %s)
        on conflict (guild_id) do update set channel_id = excluded.channel_id, refused_at = null
    """
    control.execute(query, [guild_id, channel_id])


def _forget_if_idle(control: Connection, follower_id: int) -> None:
    query = """
        delete from control.followers where follower_id = %(id)s
            and not exists (select from control.follows where follower_id = %(id)s)
    """
    control.execute(query, {"id": follower_id})
