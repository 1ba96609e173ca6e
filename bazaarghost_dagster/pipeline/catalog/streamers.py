"""Discover who streams the game, and keep their names current."""

from collections.abc import Sequence
from dataclasses import dataclass

from bazaarghost_dagster.pipeline.catalog.clients import game_id, open_helix
from bazaarghost_dagster.platforms.twitch.links import retention_days
from bazaarghost_dagster.platforms.twitch.models import User
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.changes import mark_unpublished
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.store import Row
from bazaarghost_dagster.stores.lake.tables import STREAMERS


@dataclass(frozen=True)
class Discovery:
    seen: int
    new_or_changed: int


def discover(stores: Stores) -> Discovery:
    """Upsert everyone streaming the game now or with a VOD of it, and refresh the streamers we publish."""
    game = game_id(stores)
    with open_helix(stores) as helix:
        seen = {stream.user_id for stream in helix.streams(game_id=game)}
        seen |= {video.user_id for video in helix.videos_of_game(game)}
        published = column(
            stores.control,
            """
            select streamer_id from control.streamers
            where streamer_id ~ '^[0-9]+$'
                and (vetted_at is not null or streamer_id in (select streamer_id from control.vods))
            """,
        )
        changed = store_users(stores, helix.users(ids=sorted(seen.union(published))))
    stores.control.execute(
        "update control.streamers set last_seen_at = now() where streamer_id = any(%s)", [list(seen)]
    )
    return Discovery(len(seen), changed)


def store_users(stores: Stores, users: Sequence[User]) -> int:
    rows = [
        {
            "streamer_id": user.id,
            "login": user.login,
            "display_name": user.display_name,
            "avatar_url": user.profile_image_url or None,
            "retention_days": retention_days(user.broadcaster_type),
        }
        for user in users
    ]
    return store_streamers(stores, rows)


def store_streamers(stores: Stores, rows: Sequence[Row]) -> int:
    """Upsert by id, as logins change. Returns how many were new or changed."""
    changed = stores.lake.upsert(STREAMERS, rows)
    with stores.control.transaction(), stores.control.cursor() as cursor:
        cursor.executemany(
            """
            insert into control.streamers (streamer_id, login, display_name)
            values (%(streamer_id)s, %(login)s, %(display_name)s)
            on conflict (streamer_id) do update set login = excluded.login, display_name = excluded.display_name
            where (streamers.login, streamers.display_name) <> (excluded.login, excluded.display_name)
            """,
            sorted(rows, key=lambda row: row["streamer_id"]),
        )
        mark_unpublished(stores.control, scanned_vods_of(stores, [row["streamer_id"] for row in changed]), urgent=False)
    return len(changed)


def scanned_vods_of(stores: Stores, streamer_ids: Sequence[str]) -> list[str]:
    return column(
        stores.control,
        """
        select distinct vod_id from control.vods join control.chunks using (vod_id)
        where streamer_id = any(%s) and scanned_at is not null
        """,
        [list(streamer_ids)],
    )
