"""Keep track of who is live, and catalog their latest VODs when something changes."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.clients import note_calls, open_helix
from bazaarghost_dagster.pipeline.catalog.segments import find_segments
from bazaarghost_dagster.pipeline.catalog.vods import list_vods
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import streamers
from bazaarghost_dagster.stores.postgres.connection import Connection

# A broadcast lasts 48 hours at most.
_RECENT = timedelta(days=3)


def due_for_refresh(control: Connection) -> list[str]:
    return streamers.due_for_refresh(control, _RECENT)


def refresh_channel(stores: Stores, streamer_id: str) -> list[ChunkKey]:
    """Ask whether it is live, list its latest VODs, and plan them. Returns the new chunks."""
    ids, since = [streamer_id], datetime.now(UTC) - _RECENT
    # A stream's next chunk does not depend on this answer, and the next poll asks again.
    with suppress(TransientError):
        poll_streams(stores, ids)
    list_vods(stores, ids, since)
    find_segments(stores, ids, since)
    return plan_chunks(stores, ids)


def poll_and_note(stores: Stores) -> None:
    """A failure counts towards an alert."""
    if not stores.home.settings(TwitchSettings).has_credentials:
        return
    try:
        poll_streams(stores)
    except TransientError as error:
        note_calls(stores.control, "streams", 0, [str(error)])
    else:
        note_calls(stores.control, "streams", 1, [])


def poll_streams(stores: Stores, streamer_ids: list[str] | None = None) -> int:
    """Ask Twitch who is live, by default among all the vetted. Returns how many are."""
    asked = streamers.vetted_ids(stores.control, "twitch") if streamer_ids is None else streamer_ids
    if not asked:
        return 0
    with open_helix(stores) as helix:
        live = {stream.user_id: (stream.id, stream.game_id) for stream in helix.streams(user_ids=asked)}
    streamers.note_streams(stores.control, {each: live.get(each, (None, None)) for each in asked})
    return len(live)
