"""Find streamers by name, and approve them for scanning."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from bazaarghost_dagster.base.errors import BadInput, GhostError
from bazaarghost_dagster.base.records import Streamer
from bazaarghost_dagster.pipeline import worker
from bazaarghost_dagster.pipeline.catalog import new_profile, youtube
from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.pipeline.catalog.preview import saved_preview
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.platforms.twitch.links import parse_channel
from bazaarghost_dagster.platforms.twitch.platform import as_streamer
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import streamers, youtube_channels
from bazaarghost_dagster.stores.control.streamers import StreamerState
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.media.address import parse_youtube_list
from sfot.records import Uploads

_SEVERAL = 3


def look_up(stores: Stores, logins: Sequence[str], ids: Sequence[str] = ()) -> list[Streamer]:
    """Who holds each login or id now, by Twitch or else by our catalog. Those that are unknown are left out."""
    if (logins or ids) and stores.home.settings(TwitchSettings).has_credentials:
        with open_helix(stores) as helix:
            return [as_streamer(user) for user in (*helix.users(logins=logins), *helix.users(ids=ids))]
    known = streamers.find(stores.control, ids=[*streamers.ids_of_logins(stores.control, logins), *ids])
    return [Streamer(each.streamer_id, each.login, each.display_name) for each in known]


def resolve(stores: Stores, logins: Sequence[str], ids: Sequence[str] = ()) -> dict[str, StreamerState]:
    """As `look_up`, but catalogs them. Returns them by login."""
    found = look_up(stores, logins, ids)
    if stores.home.settings(TwitchSettings).has_credentials:
        store_streamers(stores, found)
    return {each.login: each for each in streamers.find(stores.control, ids=[one.streamer_id for one in found])}


def check_ids(stores: Stores, logins_by_id: Mapping[str, str]) -> None:
    """Some logins change hands, but if none of several fits its id, the ids are not Twitch's."""
    named = {streamer_id: login for streamer_id, login in logins_by_id.items() if login}
    found = look_up(stores, [], list(named)) if len(named) >= _SEVERAL else []
    if found and not any(named[each.streamer_id] == each.login for each in found):
        raise BadInput(
            f"On Twitch the id {found[0].streamer_id} is {found[0].login}, not {named[found[0].streamer_id]}, and no "
            "other fits its login either. Name the right column with `--column`."
        )


def unknown_channels(stores: Stores, logins: Sequence[str]) -> BadInput:
    """Why `resolve` left these out."""
    if stores.home.settings(TwitchSettings).has_credentials:
        return BadInput(f"Twitch has no channel called {', '.join(logins)}.")
    return BadInput(f"Looking up {', '.join(logins)} needs TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET.")


def youtube_link(text: str) -> str | None:
    """Of a link to a channel or a playlist, of a bare handle, or of our id for a channel."""
    if re.fullmatch(r"yt-UC[\w-]{22}", text):
        return parse_youtube_list(f"youtube.com/channel/{text.removeprefix('yt-')}")
    return parse_youtube_list(f"youtube.com/{text.strip()}" if text.strip().startswith("@") else text)


def twitch_login(text: str) -> str | None:
    try:
        return parse_channel(text)
    except BadInput:
        return None


def find_on_youtube(stores: Stores, text: str, url: str) -> Uploads:
    try:
        return worker.uploads(stores.home, url, 1)
    except GhostError as error:
        if login := twitch_login(text):
            raise BadInput(f"{unknown_channels(stores, [login])} Nor was it found on YouTube: {error}") from None
        raise


def resolve_one(stores: Stores, text: str) -> tuple[StreamerState, str | None]:
    """Catalog the channel that any login, handle or link names. A YouTube one comes with the list that was named.

    A bare `@name` is YouTube's only if Twitch has nobody of that name.
    """
    if (login := twitch_login(text)) and (streamer := resolve(stores, [login]).get(login)):
        return streamer, None
    if not (url := youtube_link(text)):
        raise unknown_channels(stores, [parse_channel(text)])
    found = find_on_youtube(stores, text, url)
    [streamer] = streamers.find(stores.control, ids=[youtube.store_channel(stores, found)])
    return streamer, youtube.lasting(url, found)


def known_streamer(control: Connection, text: str) -> StreamerState:
    """Find a streamer in our own catalog, by login, channel URL or id. This works for banned channels too."""
    ids = [text] if streamers.find(control, ids=[text]) else []
    if not ids and not parse_youtube_list(text) and (twitch_login(text) or not youtube_link(text)):
        ids = streamers.ids_of_logins(control, [parse_channel(text)])
    if not ids and (url := youtube_link(text)):
        ids = list(filter(None, [youtube_channels.id_at(control, url)]))
    for streamer in streamers.find(control, ids=ids):
        return streamer
    raise BadInput(f"No streamer {text!r} is known. See `bazaarghost streamers list`.")


def approve(
    stores: Stores, streamer: StreamerState, list_url: str | None = None, profile: dict[str, Any] | None = None
) -> str:
    """Vet them, and return what to tell the operator.

    An empty profile is the built-in one. With none, they get that of a preview made since they were last vetted, or
    keep their own.
    """
    control, streamer_id = stores.control, streamer.streamer_id
    if profile is None and (preview := saved_preview(stores.home, streamer_id, after=streamer.vetted_at)):
        profile = preview.profile
    with control.transaction():
        dating = "" if profile is None else new_profile.adopt(stores, streamer, profile)
        if not streamers.vet(control, streamer_id):
            raise BadInput(f"{streamer.login} asked to be hidden. See `bazaarghost hide streamer --undo`.")
        if list_url:
            youtube_channels.follow(control, streamer_id, list_url)
    who = f"{streamer.display_name} on YouTube" if streamers.is_on_youtube(streamer_id) else streamer.login
    return f"Vetted {who}{' with a new profile' if profile else ''}. {dating}".strip()
