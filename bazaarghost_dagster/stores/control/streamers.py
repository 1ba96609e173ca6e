"""`control.streamers`: each channel, whether it is vetted or hidden, and whether it is live."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from psycopg.types.json import Jsonb

from bazaarghost_dagster.base.records import Streamer
from bazaarghost_dagster.stores.control.database import column, execute_each, records, scalar, upsert
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.records import profile_digest


@dataclass(frozen=True)
class StreamerState:
    """Its fields are those of `streamers list --json`."""

    streamer_id: str
    login: str
    display_name: str
    vetted_at: datetime | None
    hidden_at: datetime | None
    live: bool
    has_profile: bool
    eligible_vods: int
    latest_eligible_at: datetime | None
    unknown_vods: int
    last_seen_at: datetime | None
    refreshed_at: datetime | None
    refresh_error: str | None
    unvetted_at: datetime | None
    verdict: str | None  # of the latest preview
    verdict_reason: str | None
    previewed_at: datetime | None
    preview_problem: str | None  # why the latest try gave no verdict
    download_bytes: int | None  # what scanning the VODs that the preview counted would fetch, within the age limit


def find(control: Connection, *, ids: Collection[str] | None = None) -> list[StreamerState]:
    """The vetted first, and within each kind those with most eligible VODs. A preview counts those of the unvetted."""
    query = """
        select streamers.*, counted.*, unknown_vods, live_stream_id is not null as live,
            profile is not null as has_profile, verdict, reason as verdict_reason, previewed_at,
            problem as preview_problem, (
                select (bytes_per_second * coalesce(sum(seconds), 0))::bigint
                from unnest(vod_starts, game_seconds) as vod (started_at, seconds)
                where started_at >= coalesce(oldest_at, '-infinity')
            ) as download_bytes
        from control.streamers left join control.previews using (streamer_id)
        join control.age_limits using (streamer_id), lateral (
            select count(*) filter (where eligible) as amount, max(started_at) filter (where eligible) as latest,
                count(*) filter (where chapter_error is not null and vetted_at is not null) as unknown_vods
            from control.vods where vods.streamer_id = streamers.streamer_id and parked_at is null
        ) as cataloged, lateral (
            select coalesce(cardinality(starts), amount) as eligible_vods,
                coalesce(starts[1], latest) as latest_eligible_at
            from (select case when vetted_at is null then vod_starts end as starts) as previewed
        ) as counted
        where %(ids)s::text[] is null or streamer_id = any(%(ids)s)
        order by vetted_at is null, eligible_vods desc, latest_eligible_at desc, last_seen_at desc nulls last, login
    """
    return records(control, StreamerState, query, {"ids": None if ids is None else list(ids)})


def ids_of_logins(control: Connection, logins: Collection[str]) -> list[str]:
    """Where a login has changed hands, the streamer seen last has it."""
    query = """
        select distinct on (login) streamer_id from control.streamers where login = any(%s)
        order by login, last_seen_at desc nulls last, discovered_at desc
    """
    return column(control, query, [list(logins)])


def vetted_ids(control: Connection, platform: str | None = None) -> list[str]:
    query = (
        "select streamer_id from control.streamers where vetted_at is not null and platform = coalesce(%s, platform)"
    )
    return column(control, f"{query} order by 1", [platform])


def vetted_names(control: Connection) -> list[dict[str, str]]:
    query = "select streamer_id as id, login, display_name from control.streamers where vetted_at is not null"
    return control.execute(query).fetchall()


def vetted_digest(control: Connection) -> str | None:
    """It changes when `vetted_names` does."""
    query = """
        select md5(string_agg((streamer_id, login, display_name)::text, '' order by streamer_id))
        from control.streamers where vetted_at is not null
    """
    digest: str | None = scalar(control, query)
    return digest


def vetted_platforms(control: Connection, ids: Collection[str] | None = None) -> list[str]:
    query = "select distinct platform from control.streamers where vetted_at is not null"
    among = None if ids is None else list(ids)
    return column(
        control, f"{query} and (%(ids)s::text[] is null or streamer_id = any(%(ids)s)) order by 1", {"ids": among}
    )


def hidden_ids(control: Connection) -> list[str]:
    return column(control, "select streamer_id from control.streamers where hidden_at is not null")


def ids_in_use(control: Connection) -> list[str]:
    """The vetted, and those with a cataloged video."""
    query = """
        select streamer_id from control.streamers
        where vetted_at is not null or streamer_id in (select streamer_id from control.vods)
    """
    return column(control, query)


def read(control: Connection, ids: Collection[str]) -> dict[str, Streamer]:
    query = "select * from control.streamers where streamer_id = any(%s) order by streamer_id"
    return {each.streamer_id: each for each in records(control, Streamer, query, [list(ids)])}


def register(control: Connection, found: Iterable[Streamer], *, only_new: bool = False) -> list[str]:
    """Returns those that are new or have changed. What a source does not tell, such as an avatar, stays."""
    return upsert(control, "streamers", found, only_new=only_new)


def note_seen(control: Connection, ids: Collection[str]) -> None:
    control.execute("update control.streamers set last_seen_at = now() where streamer_id = any(%s)", [list(ids)])


def vet(control: Connection, streamer_id: str) -> bool:
    """False if they are hidden."""
    query = "update control.streamers set vetted_at = now(), unvetted_at = null, refresh_at = now()"
    return control.execute(f"{query} where streamer_id = %s and hidden_at is null", [streamer_id]).rowcount > 0


def profile_of(control: Connection, streamer_id: str) -> dict[str, Any]:
    return dict(scalar(control, "select profile from control.streamers where streamer_id = %s", [streamer_id]) or {})


def set_profile(control: Connection, streamer_id: str, profile: dict[str, Any]) -> None:
    query = "update control.streamers set profile = %s, profile_digest = %s where streamer_id = %s"
    control.execute(query, [Jsonb(profile) if profile else None, profile_digest(profile), streamer_id])


def restate_chunk_digests(control: Connection, digests: Mapping[str, str | None]) -> None:
    query = "update control.chunks set profile_digest = %s where chunk_key = %s"
    execute_each(control, query, [(digests[key], key) for key in sorted(digests)])


def unvet(control: Connection, streamer_id: str) -> None:
    """Nothing more of theirs is listed or scanned. What was found stays searchable."""
    query = """
        update control.streamers
        set vetted_at = null, refreshed_at = null, refresh_at = null, live_stream_id = null, live_game_id = null,
            followed_lists = '{}', unvetted_at = now()
        where streamer_id = %s
    """
    control.execute(query, [streamer_id])


def set_hidden(control: Connection, streamer_id: str, hidden: bool) -> None:
    """Hiding also unvets."""
    query = "update control.streamers set hidden_at = case when %s then now() end where streamer_id = %s"
    control.execute(query, [hidden, streamer_id])
    if hidden:
        unvet(control, streamer_id)


def note_streams(control: Connection, streams: Mapping[str, tuple[str | None, str | None]]) -> None:
    """Takes each channel's stream id and game id. A change in either calls for a refresh."""
    query = """
        update control.streamers set live_stream_id = %(stream)s, live_game_id = %(game)s, refresh_at = now()
        where streamer_id = %(id)s and vetted_at is not null
            and (live_stream_id, live_game_id) is distinct from (%(stream)s, %(game)s)
    """
    execute_each(control, query, [{"id": key, "stream": s, "game": g} for key, (s, g) in sorted(streams.items())])


def call_for_refresh(control: Connection, streamer_id: str | None) -> None:
    control.execute("update control.streamers set refresh_at = now() where streamer_id = %s", [streamer_id])


def due_for_refresh(control: Connection, recent: timedelta) -> list[str]:
    """Vetted channels with an event or a change since their last listing, or whose next chunk is about to begin.

    Until a live channel has a chunk to follow, the refresh is repeated at doubling intervals, from five seconds to five
    minutes. That covers a failed call, a crash, and a VOD or a chapter that is listed late.
    A chunk that nobody follows closes only by a refresh, so one is due once it and its last fight must be over.
    """
    query = """
        select streamer_id from control.streamers
        left join (
            select streamer_id, bool_or(recording) as recording, min(window_due_at) as window_due_at,
                bool_or(stage <> 'planned') as is_unplanned, bool_or(recording and scanned_seconds > 0) as seems_ended
            from control.active_vods where recording or started_at > now() - %s group by streamer_id
        ) as vods using (streamer_id)
        left join (
            select streamer_id, max(over_at) as over_at
            from control.chunks join control.vods using (vod_id),
                date_trunc('second', grown_at + make_interval(secs => end_second + 150 - recorded_seconds)) as over_at
            where lane = 'live' and state = 'pending' and recording and end_second > recorded_seconds
                and over_at <= now()
            group by streamer_id
        ) as unfollowed using (streamer_id),
        greatest(vetted_at, refresh_at, over_at, case when window_due_at <= now() then window_due_at end) as called_at
        where vetted_at is not null and platform = 'twitch' and (
            called_at > coalesce(listed_at, '-infinity')
            or now() >= listed_at + control.backoff(listed_at - called_at, '5 seconds', '5 minutes') and (
                refresh_error is not null or is_unplanned or recording and live_stream_id is null or seems_ended
                or live_stream_id is not null and (window_due_at > now()) is not true
            )
        )
        order by live_stream_id is null, listed_at nulls first
    """
    return column(control, query, [recent])


def live_without_vod(control: Connection) -> list[str]:
    """Twitch lists a VOD up to a few minutes late. After that, the channel is not storing its broadcasts."""
    query = """
        select streamer_id from control.streamers
        where live_stream_id is not null and listed_at > refresh_at + interval '2 minutes' and refresh_error is null
            and not exists (select from control.vods where vods.streamer_id = streamers.streamer_id and recording)
    """
    return column(control, query)


def live_ids(control: Connection) -> list[str]:
    return column(control, "select streamer_id from control.streamers where live_stream_id is not null")
