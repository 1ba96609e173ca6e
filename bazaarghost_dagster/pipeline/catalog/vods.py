"""List the VODs of vetted streamers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.platforms.twitch.errors import TwitchAuthError, TwitchError
from bazaarghost_dagster.platforms.twitch.models import Video
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.changes import mark_unpublished
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.control.incidents import LOOKUPS_FAILING, set_incident
from bazaarghost_dagster.stores.lake.store import Row
from bazaarghost_dagster.stores.lake.tables import VODS

# After this many channels fail in a row, Twitch itself is down, and the rest can wait for the next run.
OUTAGE_FAILURES = 10
# A broadcast lasts 48 hours at most.
RECENT = timedelta(days=3)
_CHANNELS_PER_WRITE = 50


@dataclass
class Listing:
    channels: int = 0
    new_or_changed: int = 0
    failures: dict[str, str] = field(default_factory=dict)


def due_for_refresh(stores: Stores) -> list[str]:
    """Vetted streamers not listed for a day, longest first. The hourly run thus also retries failures."""
    return column(
        stores.control,
        """
        select streamer_id from control.streamers
        where vetted_at is not null and coalesce(refreshed_at, '-infinity') < now() - interval '23 hours 30 minutes'
        order by refresh_error is not null, refreshed_at nulls first
        """,
    )


def list_vods(stores: Stores, streamer_ids: Sequence[str], *, since: datetime | None = None) -> Listing:
    """One channel's failure is noted on its row and does not stop the rest. Only a whole listing is a refresh."""
    listing, failures_in_a_row = Listing(), 0
    for first in range(0, len(streamer_ids), _CHANNELS_PER_WRITE):
        videos: dict[str, list[Video]] = {}
        with open_helix(stores) as helix:
            for streamer_id in streamer_ids[first : first + _CHANNELS_PER_WRITE]:
                if failures_in_a_row >= OUTAGE_FAILURES:
                    break
                try:
                    videos[streamer_id] = helix.videos_of_user(streamer_id, since=since)
                    failures_in_a_row = 0
                except TwitchAuthError:
                    raise
                except TwitchError as error:
                    failures_in_a_row += 1
                    listing.failures[streamer_id] = str(error)
                    stores.control.execute(
                        "update control.streamers set refresh_error = %s where streamer_id = %s",
                        [str(error), streamer_id],
                    )
        listing.channels += len(videos)
        listing.new_or_changed += store_vods(stores, [_row(video) for found in videos.values() for video in found])
        stores.control.execute(
            """
            update control.streamers
            set refresh_error = null, refreshed_at = case when %s then now() else refreshed_at end
            where streamer_id = any(%s)
            """,
            [since is None, list(videos)],
        )
    note_lookups(stores, "listing", listing.channels, list(listing.failures.values()))
    return listing


def note_lookups(stores: Stores, call: str, successes: int, failures: Sequence[str]) -> None:
    """Single failures leave a run green, so a call that only ever fails would otherwise go unnoticed."""
    if successes or failures:
        set_incident(stores.control, f"{LOOKUPS_FAILING}:{call}", None if successes else failures[0])


def store_vods(stores: Stores, rows: Sequence[Row]) -> int:
    """Upsert VODs. Those that are new or have another length have their segments looked up next."""
    changed = [row["vod_id"] for row in stores.lake.upsert(VODS, rows)]
    with stores.control.transaction(), stores.control.cursor() as cursor:
        cursor.executemany(
            """
            insert into control.vods (vod_id, streamer_id, source, started_at)
            values (%(vod_id)s, %(streamer_id)s, %(source)s, %(started_at)s)
            on conflict (vod_id) do update set source = excluded.source where vods.source <> excluded.source
            """,
            sorted(rows, key=lambda row: row["vod_id"]),
        )
        # Judged here and not from `changed`, in case the last run died after its write to the lake.
        cursor.executemany(
            """
            update control.vods set stage = 'listed', listed_seconds = %(duration)s
            where vod_id = %(vod_id)s and listed_seconds is distinct from %(duration)s
            """,
            sorted(rows, key=lambda row: row["vod_id"]),
        )
        scanned = column(
            stores.control,
            """
            select distinct vod_id from control.chunks join control.vods using (vod_id)
            where vod_id = any(%s) and scanned_at is not null and not recording
            """,
            [changed],
        )
        mark_unpublished(stores.control, scanned, urgent=False)
    return len(changed)


def twitch_url(vod_id: str) -> str:
    return f"https://www.twitch.tv/videos/{vod_id}"


def _row(video: Video) -> Row:
    return {
        "vod_id": video.id,
        "platform": "twitch",
        "streamer_id": video.user_id,
        "source": twitch_url(video.id),
        "title": video.title,
        "started_at": video.created_at,
        "duration": video.duration,
        "expires": video.type == "archive",
    }
