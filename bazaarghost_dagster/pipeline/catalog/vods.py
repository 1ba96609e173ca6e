"""List the VODs of vetted streamers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bazaarghost_dagster.base.records import Vod
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog.clients import OUTAGE_FAILURES, note_lookups, open_helix
from bazaarghost_dagster.platforms.twitch.errors import TwitchAuthError, TwitchError
from bazaarghost_dagster.platforms.twitch.helix import batches
from bazaarghost_dagster.platforms.twitch.platform import as_vod
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import streamers, unpublished, vods

_CHANNELS_PER_WRITE = 50


@dataclass
class Listing:
    channels: int = 0
    new_or_changed: int = 0
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def problem(self) -> str | None:
        first = next(iter(self.failures.values()), None)
        return first and f"{counted(len(self.failures), 'channel')} could not be listed: {first}"


def list_vods(stores: Stores, streamer_ids: Sequence[str] | None = None, since: datetime | None = None) -> Listing:
    """By default, of those whose daily turn has come. One channel's failure is noted, and does not stop the rest."""
    control, listing, failures_in_a_row = stores.control, Listing(), 0
    vetted = streamers.vetted_ids(control)
    wanted = streamers.due_for_listing(control) if streamer_ids is None else [s for s in streamer_ids if s in vetted]
    for batch in batches(wanted, _CHANNELS_PER_WRITE):
        found: list[Vod] = []
        problems: dict[str, str | None] = {}
        streamers.begin_listing(control, batch)
        with open_helix(stores) as helix:
            for streamer_id in batch:
                if failures_in_a_row >= OUTAGE_FAILURES:
                    break
                try:
                    found += map(as_vod, helix.videos_of_user(streamer_id, since=since))
                    problems[streamer_id], failures_in_a_row = None, 0
                    listing.channels += 1
                except TwitchAuthError:
                    raise
                except TwitchError as error:
                    problems[streamer_id] = listing.failures[streamer_id] = str(error)
                    failures_in_a_row += 1
        listing.new_or_changed += store_vods(stores, found)
        streamers.end_listing(control, problems, in_full=since is None)
    # A broken channel stays due, and is often the only one. Another shows whether Twitch itself answers.
    if streamer_ids is None and listing.failures and not listing.channels:
        other = list_vods(stores, streamers.listed_without_trouble(control)[:1])
        listing.channels, listing.new_or_changed = other.channels, other.new_or_changed
    note_lookups(stores, "listing", listing.channels, list(listing.failures.values()))
    return listing


def store_vods(stores: Stores, found: Sequence[Vod]) -> int:
    """Returns how many were new or changed."""
    changed = stores.lake.vods.replace(found)
    with stores.control.transaction():
        vods.register(stores.control, found)
        unpublished.mark(stores.control, vods.scanned_ids(stores.control, vod_ids=changed), urgent=False)
    return len(changed)
