"""Find streamers by name, and approve them for scanning."""

from collections.abc import Sequence
from typing import Any

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.platforms.twitch.links import parse_channel
from bazaarghost_dagster.platforms.twitch.platform import as_streamer
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import streamers
from bazaarghost_dagster.stores.control.streamers import StreamerState
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.profiles import Profile


def resolve(stores: Stores, logins: Sequence[str]) -> dict[str, StreamerState]:
    """Find streamers by login, asking Twitch who holds each now. Logins it does not know are left out."""
    if stores.home.settings(TwitchSettings).has_credentials:
        with open_helix(stores) as helix:
            users = helix.users(logins=logins)
        store_streamers(stores, [as_streamer(user) for user in users])
        ids = [user.id for user in users]
    else:
        ids = streamers.ids_of_logins(stores.control, logins)
    return {streamer.login: streamer for streamer in streamers.find(stores.control, ids=ids)}


def unknown_channels(stores: Stores, logins: Sequence[str]) -> BadInput:
    """Why `resolve` left these out."""
    if stores.home.settings(TwitchSettings).has_credentials:
        return BadInput(f"Twitch has no channel called {', '.join(logins)}.")
    return BadInput(f"Looking up {', '.join(logins)} needs TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET.")


def known_streamer(control: Connection, text: str) -> StreamerState:
    """Find a streamer in our own catalog, by login, channel URL or id. This works for banned channels too."""
    found = streamers.find(control, ids=[text])
    for streamer in found or streamers.find(control, ids=streamers.ids_of_logins(control, [parse_channel(text)])):
        return streamer
    raise BadInput(f"No streamer {text!r} is known. See `bazaarghost streamers list`.")


def vet(control: Connection, streamer_id: str, profile: dict[str, Any] | None = None) -> None:
    """Without a profile the streamer keeps the one they have; an empty one means the built-in."""
    if profile:
        Profile.from_json(profile)
    if not streamers.vet(control, streamer_id, profile):
        raise BadInput(f"Streamer {streamer_id} asked to be hidden. See `bazaarghost hide streamer --undo`.")
