"""Approve streamers for scanning, and take the approval back."""

from collections.abc import Sequence
from typing import Any

from psycopg.types.json import Jsonb

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.pipeline.catalog.streamers import store_users
from bazaarghost_dagster.platforms.twitch.links import parse_channel
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.job_requests import request_job
from bazaarghost_dagster.stores.postgres.connection import Connection, Row
from sfot.profiles import Profile
from sfot.records import profile_digest


def resolve(stores: Stores, logins: Sequence[str]) -> dict[str, Row]:
    """Find streamers by login, asking Twitch who holds each now. Logins it does not know are left out."""
    if not stores.home.settings(TwitchSettings).has_credentials:
        return _by_login(stores.control, "login = any(%s)", logins)
    with open_helix(stores) as helix:
        users = helix.users(logins=logins)
    store_users(stores, users)
    return _by_login(stores.control, "streamer_id = any(%s)", [user.id for user in users])


def known_streamer(control: Connection, text: str) -> Row:
    """Find a streamer in our own catalog, by login, channel URL or id. This works for banned channels too."""
    for condition, value in (("streamer_id", text), ("login", None)):
        if found := _by_login(control, f"{condition} = any(%s)", [value or parse_channel(text)]):
            return next(iter(found.values()))
    raise BadInput(f"No streamer {text!r} is known. See `bazaarghost streamers list`.")


def list_streamers(control: Connection) -> list[Row]:
    """Vetted streamers in the order that the backlog takes them, then the rest by when they were last seen."""
    return control.execute(
        """
        select streamer_id, login, display_name, vetted_at, hidden_at, live_stream_id is not null as live,
            profile is not null as has_profile, coalesce(eligible_vods, 0) as eligible_vods, latest_eligible_at,
            coalesce(unknown_vods, 0) as unknown_vods, last_seen_at, refreshed_at, refresh_error
        from control.streamers
        left join control.streamer_backlog using (streamer_id)
        left join (
            select streamer_id, count(*) as unknown_vods from control.active_vods
            where chapter_error is not null group by streamer_id
        ) as unknown using (streamer_id)
        order by vetted_at is null, eligible_vods desc, latest_eligible_at desc, last_seen_at desc nulls last, login
        """
    ).fetchall()


def vet(control: Connection, streamer_id: str, profile: dict[str, Any] | None = None) -> None:
    """Without a profile the streamer keeps the one they have; an empty one means the built-in."""
    if profile:
        Profile.from_json(profile)
    with control.transaction():
        vetted = control.execute(
            """
            update control.streamers
            set vetted_at = now(), look_at = now(), unsettled_looks = 0,
                profile = case when %(keep)s then profile else %(profile)s end,
                profile_digest = case when %(keep)s then profile_digest else %(digest)s end
            where streamer_id = %(id)s and hidden_at is null
            """,
            {
                "id": streamer_id,
                "keep": profile is None,
                "profile": Jsonb(profile) if profile else None,
                "digest": profile_digest(profile),
            },
        )
        if not vetted.rowcount:
            raise BadInput(f"Streamer {streamer_id} asked to be hidden. See `bazaarghost hide streamer --undo`.")
        request_job(control, jobs.CATALOG)
        request_job(control, jobs.SUBSCRIBE)


def unvet(control: Connection, streamer_id: str) -> None:
    """Nothing more of theirs is listed or scanned. What was found stays searchable."""
    with control.transaction():
        control.execute(
            """
            update control.streamers
            set vetted_at = null, refreshed_at = null, look_at = null, live_stream_id = null, live_game_id = null
            where streamer_id = %s
            """,
            [streamer_id],
        )
        request_job(control, jobs.SUBSCRIBE)


def _by_login(control: Connection, condition: str, values: Sequence[str]) -> dict[str, Row]:
    # Where a login has changed hands, the streamer seen last wins.
    query = f"select * from control.streamers where {condition} order by last_seen_at nulls first, discovered_at"
    return {row["login"]: row for row in control.execute(query, [list(values)])}
