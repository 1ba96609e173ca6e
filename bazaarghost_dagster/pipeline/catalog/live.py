"""Keep track of who is live, and of which channels need a look: a listing, a lookup and a plan of their latest VODs."""

from datetime import timedelta

from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import inbox, key_values, streamers
from bazaarghost_dagster.stores.control.incidents import SUBSCRIPTION_REVOKED, open_incident
from bazaarghost_dagster.stores.postgres.connection import Connection

# A broadcast lasts 48 hours at most.
RECENT_DAYS = 3
_CHANNELS_PER_LOOK = 200
_POLLED = "streams_polled"


def due_for_look(control: Connection) -> list[str]:
    return streamers.due_for_look(control, timedelta(days=RECENT_DAYS), _CHANNELS_PER_LOOK)


def next_batch(stores: Stores) -> list[str]:
    """Windows that fall due soon after a look wait for each other, since a run costs more than a window."""
    due, gather = due_for_look(stores.control), stores.home.settings(SchedulingSettings).live_gather_seconds
    return due if due and streamers.is_look_pressing(stores.control, due, timedelta(seconds=gather)) else []


def is_poll_due(stores: Stores) -> bool:
    interval = stores.home.settings(SchedulingSettings).live_poll_seconds
    return key_values.age(stores.control, _POLLED) >= interval and bool(streamers.vetted_on_twitch(stores.control))


def refresh_streams(stores: Stores, streamer_ids: list[str] | None = None) -> int:
    """Take in Twitch's events, then ask it who is live, by default among all the vetted. Returns how many are."""
    _take_events(stores.control)
    asked = streamers.vetted_on_twitch(stores.control) if streamer_ids is None else streamer_ids
    if not asked:
        return 0
    with open_helix(stores) as helix:
        live = {stream.user_id: (stream.id, stream.game_id) for stream in helix.streams(user_ids=asked)}
    streamers.note_streams(stores.control, {each: live.get(each, (None, None)) for each in asked})
    if streamer_ids is None:
        key_values.note(stores.control, _POLLED)
    return len(live)


def _take_events(control: Connection) -> None:
    """Each calls for a look at its channel, whatever it says: events repeat and come out of order."""
    with control.transaction():
        messages = inbox.take_new(control)
        streamers.call_for_look(control, [message.streamer_id for message in messages if message.streamer_id])
        for message in messages:
            if message.kind == "revocation":
                open_incident(
                    control,
                    SUBSCRIPTION_REVOKED,
                    f"Twitch revoked {message.subscription_type} for channel {message.streamer_id} "
                    f"({message.status}). Polling covers the channel until the subscription is renewed.",
                )
