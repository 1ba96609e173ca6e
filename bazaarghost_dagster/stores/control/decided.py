"""All that the operator, followers and visitors decide, read and written in one form, for a restore to carry over.

A table or column that holds a new kind of decision belongs in `KINDS`.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from psycopg.types.json import Jsonb

from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Kind:
    label: str | None  # as the operator is told of it, if at all
    read: str  # selects the fields of `Decision`
    erase: str | None  # takes keys; None where the backup's own always stand
    write: Sequence[str]  # each takes rows


@dataclass(frozen=True)
class Decision:
    key: str  # what it is about
    value: str  # what was decided
    row: dict[str, Any]  # all that it takes to store it again


def _rows(
    label: str | None, table: str, key: str, *, where: str = "true", fits: str = "true", only_adds: bool = False
) -> Kind:
    """Each row of the table is a decision. One that `fits` no row of the backup is left out."""
    key, row = f"jsonb_build_array({key})::text", "to_jsonb(each) - 'report_id'"
    read = f"select {key} as key, ({row})::text as value, {row} as row from control.{table} as each where {where}"
    erase = f"delete from control.{table} where {key} in (select unnest(%s::text[]))"
    write = f"""
        insert into control.{table} overriding user value
        select * from jsonb_populate_recordset(null::control.{table}, %s) where {fits} on conflict do nothing
    """
    return Kind(label, read, None if only_adds else erase, [write])


def _of_streamers(label: str, where: str, *columns: str) -> Kind:
    """These columns are one decision. A streamer for whom it changes is listed afresh."""
    names, given = ", ".join(columns), "jsonb_populate_recordset(null::control.streamers, %s) as given"
    read = f"""
        select streamer_id as key, jsonb_build_array({names})::text as value, to_jsonb(streamers) as row
        from control.streamers where {where}
    """
    reset = ", ".join(f"{name} = default" for name in (*columns, "refreshed_at", "live_stream_id", "live_game_id"))
    identity = "streamer_id, platform, login, display_name, handle, avatar_url, retention_days"
    add = f"insert into control.streamers ({identity}) select {identity} from {given} on conflict do nothing"
    update = f"""
        update control.streamers set {", ".join(f"{name} = given.{name}" for name in columns)}
        from {given} where given.streamer_id = streamers.streamer_id
    """
    return Kind(label, read, f"update control.streamers set {reset} where streamer_id = any(%s)", [add, update])


_FOLLOW_KEY = "jsonb_build_array(service, address, lower(name))::text"
FOLLOWS = Kind(
    "followed names",
    f"""
    select {_FOLLOW_KEY} as key,
        jsonb_build_array(to_jsonb(follows) - 'follower_id' - 'name', push_keys)::text as value,
        to_jsonb(follows) || to_jsonb(followers) as row
    from control.follows join control.followers using (follower_id)
    """,
    f"""
    with ended as (
        delete from control.follows using control.followers
        where follows.follower_id = followers.follower_id and {_FOLLOW_KEY} in (select unnest(%s::text[]))
        returning follows.follower_id
    )
    delete from control.followers
    using (select follower_id, count(*) as names from ended group by 1) as counted
    where followers.follower_id = counted.follower_id
        and names = (select count(*) from control.follows where follower_id = counted.follower_id)
    """,
    [
        """
        insert into control.followers (service, address, push_keys, dm_channel_id)
        select distinct service, address, push_keys, dm_channel_id
        from jsonb_populate_recordset(null::control.followers, %s)
        on conflict (service, address) do update set push_keys = excluded.push_keys
        """,
        """
        insert into control.follows
        select (jsonb_populate_record(null::control.follows, given || jsonb_build_object('follower_id', follower_id))).*
        from jsonb_array_elements(%s) as given
        join control.followers on (service, address) = (given ->> 'service', given ->> 'address')
        """,
    ],
)

_OF_A_KNOWN_VIDEO = "vod_id in (select vod_id from control.vods)"
KINDS = {
    "vetting": _of_streamers("vetted streamers", "vetted_at is not null", "vetted_at", "followed_lists"),
    "profile": _of_streamers("profiles", "profile is not null", "profile", "profile_digest"),
    "shared profile": _rows("profiles for everyone", "facts", "key", where="key = 'shared_profile'"),
    "steering": _of_streamers(
        "streamers' priorities and limits",
        "priority <> 0 or max_age_days is not null or title_filter is not null",
        "priority",
        "max_age_days",
        "title_filter",
    ),
    "hidden streamer": _of_streamers("hidden streamers", "hidden_at is not null", "hidden_at"),
    "hidden player": _rows("hidden players", "hidden_players", "lower_name"),
    "hidden video": _rows("hidden videos", "hidden_videos", "vod_id"),
    "public address": _rows("public addresses", "public_addresses", "vod_id", fits=_OF_A_KNOWN_VIDEO),
    "correction": _rows("corrections and removals", "corrections", "vod_id, slot"),
    "held name": _rows(
        "decisions on held names", "held_names", "subject, control.name_key(name)", where="decision is not null"
    ),
    "review": _rows("reviewed plates", "reviews", "vod_id, slot, queue"),
    "follow": FOLLOWS,
    "server": _rows("server channels", "server_channels", "guild_id"),
    "report": _rows(
        "visitors' reports",
        "reports",
        "kind, subject, note, reported_at",
        where="vod_id is not null",
        fits=_OF_A_KNOWN_VIDEO,
    ),
    "request": _rows("visitors' requests", "reports", "kind, subject, note", where="vod_id is null"),
    "skipping": _rows("streamers scanned without skipping", "no_skipping", "subject"),
    "backlog": _rows("backlog settings", "facts", "key", where="key in ('backlog_paused', 'default_max_age_days')"),
    # Browsers that subscribed with one key take no message signed with another.
    "push keys": _rows(None, "facts", "key", where="key = 'push_keys'", only_adds=True),
    "imported row": _rows(None, "imported_rows", "digest", only_adds=True),
}


def read(control: Connection, kind: Kind) -> dict[str, Decision]:
    """By key."""
    with control.transaction():
        control.execute("set local timezone = 'UTC'")  # so that a time is spelt the same on every server
        return {row["key"]: Decision(**row) for row in control.execute(kind.read)}


def replace(control: Connection, kind: Kind, keys: Collection[str], decisions: Collection[Decision]) -> None:
    """Take back what was decided on `keys`, and store these decisions instead."""
    if kind.erase:
        control.execute(kind.erase, [list(keys)])
    for query in kind.write:
        control.execute(query, [Jsonb([each.row for each in decisions])])


def added_sources(control: Connection) -> set[str]:
    """Of the videos that the operator added or asked for. These are not carried over, as scans go with the lake."""
    query = """
        select source from control.vods where added_by_operator
        union select subject from control.waiting_work where kind = 'video' and not_before is not null
    """
    return set(column(control, query))
