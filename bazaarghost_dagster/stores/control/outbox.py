"""`control.outbox`: each matchup that a follower is to hear of, or has."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, get_args

from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import column, records, scalar
from bazaarghost_dagster.stores.control.followers import Service
from bazaarghost_dagster.stores.control.vods import UNAVAILABLE
from bazaarghost_dagster.stores.postgres.connection import Connection

_PAUSED_UNTIL = "notifying_paused_until"
# So many failures may be the message's own fault, so from then on later ones do not wait for it.
_FAILURES_BEFORE_PASSING = 3


@dataclass(frozen=True)
class Message:
    """All that is due for one follower at one destination."""

    message_key: str
    follower_id: int
    service: Service
    address: str
    push_keys: dict[str, str] | None
    guild_id: str  # empty for a DM or a push
    channel_id: str | None  # the server's, or the DM's once it is known
    matchup_ids: list[str]
    failures: int


def fill(control: Connection) -> int:
    query = "insert into control.outbox (follower_id, guild_id, vod_id, slot) select * from control.unsent_news"
    return control.execute(f"{query} on conflict do nothing").rowcount


def has_work(control: Connection) -> bool:
    query = """
        select exists (select from control.outbox where state = 'pending' and not_before <= now())
            or exists (select from control.unsent_news)
    """
    return bool(scalar(control, query))


def due(control: Connection) -> list[Message]:
    """The untried first. Rows are bound into a message here, for good, so that each try at it is the same."""
    bind = """
        with keys as materialized (  -- or the planner may draw a key anew for each row
            select follower_id, guild_id, left(md5(gen_random_uuid()::text), 24) as message_key
            from control.outbox where state = 'pending' group by 1, 2
            having bool_and(message_key is null or failures >= %s)
        )
        update control.outbox set message_key = keys.message_key from keys
        where (outbox.follower_id, outbox.guild_id) = (keys.follower_id, keys.guild_id) and state = 'pending'
            and outbox.message_key is null and not_before <= now()
    """
    control.execute(bind, [_FAILURES_BEFORE_PASSING])
    query = """
        select message_key, followers.*, guild_id, max(failures) as failures,
            case when guild_id = '' then dm_channel_id else channel_id end as channel_id,
            array_agg(vod_id || '-' || slot) as matchup_ids
        from control.outbox
        join control.followers using (follower_id)
        left join control.server_channels using (guild_id)
        where state = 'pending' and not_before <= now() and message_key is not null
        group by message_key, followers.follower_id, guild_id, channel_id
        order by max(failures), min(created_at)
    """
    return records(control, Message, query)


def followed_name(control: Connection, message: Message, shown: Mapping[str, Any]) -> str | None:
    """For which of the names that they still follow at this destination the matchup counts, the surest first."""
    query = """
        select name from control.destinations
        where follower_id = %(follower)s and guild_id = %(guild)s
            and control.counts_for(name, %(name)s, %(state)s, %(confidence)s)
        order by lower(name) <> lower(%(name)s), name
    """
    followed: str | None = scalar(control, query, {**shown, "follower": message.follower_id, "guild": message.guild_id})
    return followed


def is_withdrawn(control: Connection, matchup_id: str, shown: Mapping[str, Any] | None = None) -> bool:
    """Whether it is hidden, held, private, removed or archived, which search may not show yet."""
    query = """
        select hidden_at is not null or starts_with(parked_reason, %(gone)s) is true
            or exists (select from control.withheld_videos where vod_id = %(vod_id)s)
            or exists (select from control.corrections where (vod_id, slot) = (%(vod_id)s, %(slot)s) and removed)
            or control.is_held(%(vod_id)s, %(slot)s, %(name)s, %(state)s)
            or exists (
                select from control.hidden_players
                where control.hide_takes(%(name)s, %(state)s, %(confidence)s, lower_name, is_exact)
            )
        from control.vods left join control.streamers using (streamer_id) where vod_id = %(vod_id)s
    """
    vod_id, _, slot = matchup_id.rpartition("-")
    reading = {field: shown[field] if shown else None for field in ("name", "state", "confidence")}
    return bool(scalar(control, query, {"vod_id": vod_id, "slot": int(slot), "gone": UNAVAILABLE, **reading}))


def set_aside(control: Connection, message: Message, matchup_ids: list[str], seconds: float) -> None:
    """Take these out of the message, to be part of a later one."""
    query = """
        update control.outbox set message_key = null, not_before = now() + make_interval(secs => %s)
        where follower_id = %s and message_key = %s and vod_id || '-' || slot = any(%s)
    """
    control.execute(query, [seconds, message.follower_id, message.message_key, matchup_ids])


def close(control: Connection, message: Message, *, was_sent: bool) -> None:
    query = "update control.outbox set state = %s, closed_at = now() where follower_id = %s and message_key = %s"
    control.execute(query, ["sent" if was_sent else "dropped", message.follower_id, message.message_key])


def divert_to_dms(control: Connection, guild_id: str) -> None:
    """What waits for this server goes to each follower instead, unless they are sent it directly anyway."""
    query = """
        with refused as (
            update control.outbox set state = 'dropped', closed_at = now()
            where guild_id = %s and state = 'pending' returning follower_id, vod_id, slot
        )
        insert into control.outbox (follower_id, guild_id, vod_id, slot)
        select follower_id, '', vod_id, slot from refused on conflict do nothing
    """
    control.execute(query, [guild_id])


def has_another_arrived(control: Connection, message: Message) -> bool:
    """Whether its service has taken any message since this one began to wait."""
    query = """
        select exists (
            select from control.outbox join control.followers using (follower_id)
            where service = %s and state = 'sent' and closed_at >= (
                select min(created_at) from control.outbox where follower_id = %s and message_key = %s
            )
        )
    """
    return bool(scalar(control, query, [message.service, message.follower_id, message.message_key]))


def postpone(control: Connection, message: Message, seconds: float, *, has_failed: bool) -> None:
    """What has gathered behind it waits as long."""
    query = """
        update control.outbox
        set not_before = now() + make_interval(secs => %s), failures = failures + (%s and message_key is not null)::int
        where follower_id = %s and guild_id = %s and state = 'pending' and (message_key is null or message_key = %s)
    """
    control.execute(query, [seconds, has_failed, message.follower_id, message.guild_id, message.message_key])


def drop_pending(control: Connection, older_than: timedelta) -> int:
    query = """
        update control.outbox set state = 'dropped', closed_at = now()
        where state = 'pending' and created_at <= now() - %s
    """
    return control.execute(query, [older_than]).rowcount


def pause(control: Connection, service: Service, seconds: float) -> None:
    key_values.note(control, f"{_PAUSED_UNTIL}:{service}", time.time() + seconds)


def seconds_paused(control: Connection, service: Service) -> float:
    return max(0, float(key_values.recall(control, f"{_PAUSED_UNTIL}:{service}") or 0) - time.time())


def retry_now(control: Connection) -> int:
    """As after the operator has mended the cause. Returns how many matchups wait."""
    for service in get_args(Service):
        pause(control, service, 0)
    return control.execute("update control.outbox set not_before = now() where state = 'pending'").rowcount


def failing_services(control: Connection) -> list[str]:
    return column(control, "select service from ops.notifications where retrying > 0")
