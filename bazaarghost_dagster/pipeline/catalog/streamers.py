"""Discover who streams the game, and keep their names current."""

from collections.abc import Sequence
from dataclasses import dataclass

from bazaarghost_dagster.base.records import Streamer
from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.platforms.twitch.platform import as_streamer
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores, hides
from bazaarghost_dagster.stores.control import key_values, streamers, unpublished, vods

_DISCOVERED = "streamers_discovered"


@dataclass(frozen=True)
class Discovery:
    seen: int
    new_or_changed: int


def discover(stores: Stores) -> Discovery:
    """Upsert everyone streaming the game now or with a VOD of it, and refresh the streamers we publish."""
    with open_helix(stores) as helix:
        game = helix.game_id(stores.home.settings(TwitchSettings).game_name)
        seen = {stream.user_id for stream in helix.streams(game_id=game)}
        seen |= {video.user_id for video in helix.videos_of_game(game)}
        users = helix.users(ids=sorted(seen.union(filter(str.isdecimal, streamers.ids_in_use(stores.control)))))
    changed = store_streamers(stores, [as_streamer(user) for user in users])
    streamers.note_seen(stores.control, seen)
    key_values.note(stores.control, _DISCOVERED)
    return Discovery(len(seen), changed)


def is_discovery_overdue(stores: Stores) -> bool:
    """As in a new home, or in one that was down when the hourly schedule came round."""
    return key_values.age(stores.control, _DISCOVERED) > 2 * 3600


def store_streamers(stores: Stores, found: Sequence[Streamer]) -> int:
    """Upsert by id, as logins change. Returns how many were new or changed."""
    hides.carry_into_new_database(stores.home, stores.control)
    with stores.control.transaction():
        changed = streamers.register(stores.control, found)
        unpublished.mark(stores.control, vods.scanned_ids(stores.control, streamer_ids=changed), urgent=False)
    return len(changed)
