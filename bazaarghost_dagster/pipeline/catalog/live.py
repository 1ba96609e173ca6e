"""The live sentinel: decide when to look at each vetted channel, and look.

An event, a poll and a window falling due all do one thing: set the channel's `look_at`. A look first schedules
its own repeat, with backoff, and `settle` cancels that only once Twitch's answers agree with each other. A failed
call, a crash and a VOD that is listed late are thus all retried the same way.
"""

from collections.abc import Sequence
from datetime import UTC, datetime

from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.pipeline.catalog.vods import RECENT, Listing, list_vods
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.platforms.twitch.models import Stream
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

_FIRST_REPEAT_SECONDS = 5
_SLOWEST_REPEAT_SECONDS = 300
_CHANNELS_PER_RUN = 200
_POLLED = "streams_polled"


def is_poll_due(stores: Stores) -> bool:
    if key_values.age(stores.control, _POLLED) < stores.home.settings(SchedulingSettings).live_poll_seconds:
        return False
    return bool(scalar(stores.control, "select exists (select from control.streamers where vetted_at is not null)"))


def is_look_due(control: Connection) -> bool:
    query = "select exists (select from control.streamers where vetted_at is not null and look_at <= now())"
    return bool(scalar(control, query))


def poll(stores: Stores) -> int:
    """Call for a look at each channel whose stream is not as we last saw it. Returns how many are live."""
    channels = stores.control.execute(
        "select streamer_id, live_stream_id, live_game_id from control.streamers where vetted_at is not null"
    ).fetchall()
    streams = _streams(stores, [channel["streamer_id"] for channel in channels])
    changed = [
        channel["streamer_id"]
        for channel in channels
        if _identity(streams.get(channel["streamer_id"])) != (channel["live_stream_id"], channel["live_game_id"])
    ]
    stores.control.execute(
        """
        update control.streamers set look_at = now(), unsettled_looks = 0
        where streamer_id = any(%s)
            or vetted_at is not null and look_at is null
                and streamer_id in (select streamer_id from control.active_vods where recording)
        """,
        [changed],
    )
    key_values.note(stores.control, _POLLED)
    return len(streams)


def begin_looks(control: Connection) -> list[str]:
    """Take the channels that are due."""
    return column(
        control,
        """
        update control.streamers
        set look_at = now() + make_interval(secs => least(%s * 2 ^ least(unsettled_looks, 10), %s)),
            unsettled_looks = unsettled_looks + 1
        where streamer_id in (
            select streamer_id from control.streamers
            where vetted_at is not null and look_at <= now() order by look_at limit %s
        )
        returning streamer_id
        """,
        [_FIRST_REPEAT_SECONDS, _SLOWEST_REPEAT_SECONDS, _CHANNELS_PER_RUN],
    )


def look(stores: Stores, streamer_ids: Sequence[str]) -> Listing:
    streams = _streams(stores, streamer_ids)
    with stores.control.cursor() as cursor:
        cursor.executemany(
            "update control.streamers set live_stream_id = %s, live_game_id = %s where streamer_id = %s",
            [(*_identity(streams.get(streamer_id)), streamer_id) for streamer_id in sorted(streamer_ids)],
        )
    return list_vods(stores, streamer_ids, since=datetime.now(UTC) - RECENT)


def settle(control: Connection, streamer_ids: Sequence[str]) -> None:
    """A channel that is live and recording, or neither, needs no look until its next window is due."""
    control.execute(
        """
        with vods as (
            select streamer_id, bool_or(recording) as recording, min(window_due_at) as due_at,
                bool_or(stage <> 'planned' and (recording or started_at > now() - %(recent)s)) as unresolved
            from control.active_vods where streamer_id = any(%(ids)s) group by streamer_id
        )
        update control.streamers
        set unsettled_looks = case when agreed then 0 else unsettled_looks end,
            look_at = case when agreed then due_at when due_at > now() then least(look_at, due_at) else look_at end
        from (
            select streamer_id, due_at,
                refresh_error is null and not coalesce(unresolved, false)
                    and (live_stream_id is not null) = coalesce(recording, false) as agreed
            from control.streamers left join vods using (streamer_id) where streamer_id = any(%(ids)s)
        ) as seen
        -- Zero means that an event came during this look, and has called for another.
        where streamers.streamer_id = seen.streamer_id and unsettled_looks > 0
        """,
        {"ids": list(streamer_ids), "recent": RECENT},
    )


def _streams(stores: Stores, streamer_ids: Sequence[str]) -> dict[str, Stream]:
    if not streamer_ids:
        return {}
    with open_helix(stores) as helix:
        return {stream.user_id: stream for stream in helix.streams(user_ids=streamer_ids)}


def _identity(stream: Stream | None) -> tuple[str | None, str | None]:
    return (stream.id, stream.game_id) if stream else (None, None)
