"""`control.followers`, `follows` and `server_channels`: who follows which name, and where to tell them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from psycopg.types.json import Jsonb

from bazaarghost_dagster.base.names import clean_name
from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

Service = Literal["discord", "push"]
MOST_NAMES = 25  # for one follower


@dataclass(frozen=True)
class Follow:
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
        where service = %s and address = %s order by lower(name)
    """
    return records(control, Follow, query, [service, address])


def follow(control: Connection, follower_id: int, wanted: Follow, since: str | None = None) -> None:
    query = """
        insert into control.follows (follower_id, name, is_direct, guild_id, since)
        values (%s, %s, %s, %s, coalesce(%s, now()))
        on conflict (follower_id, lower(name))
        do update set is_direct = excluded.is_direct, guild_id = excluded.guild_id, since = excluded.since
        where (follows.is_direct, follows.guild_id) is distinct from (excluded.is_direct, excluded.guild_id)
    """
    control.execute(query, [follower_id, wanted.name, wanted.is_direct, wanted.guild_id, since])


def keep_only(control: Connection, follower_id: int, names: Sequence[str]) -> None:
    """Whoever is left with no name is forgotten."""
    query = "delete from control.follows where follower_id = %s and lower(name) <> all(%s)"
    control.execute(query, [follower_id, [name.lower() for name in names]])
    _forget_if_idle(control, follower_id)


def forget(control: Connection, service: Service, address: str) -> None:
    control.execute("delete from control.followers where service = %s and address = %s", [service, address])


def end_direct_messages(control: Connection, follower_id: int) -> None:
    """They cannot be reached. What they follow in a server goes on."""
    control.execute("delete from control.follows where follower_id = %s and guild_id is null", [follower_id])
    control.execute("update control.follows set is_direct = false where follower_id = %s", [follower_id])
    _forget_if_idle(control, follower_id)


def note_dm_channel(control: Connection, follower_id: int, channel_id: str | None) -> None:
    control.execute("update control.followers set dm_channel_id = %s where follower_id = %s", [channel_id, follower_id])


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
        on conflict (guild_id) do update set channel_id = excluded.channel_id
    """
    control.execute(query, [guild_id, channel_id])


def _forget_if_idle(control: Connection, follower_id: int) -> None:
    query = """
        delete from control.followers where follower_id = %(id)s
            and not exists (select from control.follows where follower_id = %(id)s)
    """
    control.execute(query, {"id": follower_id})
