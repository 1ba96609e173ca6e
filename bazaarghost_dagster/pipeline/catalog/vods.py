"""List the VODs of vetted streamers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bazaarghost_dagster.base.errors import GhostError, TransientError
from bazaarghost_dagster.base.records import Vod
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog import youtube
from bazaarghost_dagster.pipeline.catalog.clients import OUTAGE_FAILURES, note_lookups, open_helix
from bazaarghost_dagster.platforms.twitch.errors import TwitchAuthError, TwitchError
from bazaarghost_dagster.platforms.twitch.helix import batches
from bazaarghost_dagster.platforms.twitch.platform import as_vod
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import streamers, unpublished, vods, youtube_channels

_CHANNELS_PER_WRITE = 50


@dataclass
class Listing:
    channels: int = 0
    new_or_changed: int = 0
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def is_unanswered(self) -> bool:
        """YouTube's failures stay on their channels' rows, so that they hold up nothing of Twitch's."""
        return not self.channels and not all(map(streamers.is_on_youtube, self.failures))

    @property
    def problem(self) -> str | None:
        first = next(iter(self.failures.values()), None)
        return first and f"{counted(len(self.failures), 'channel')} could not be listed: {first}"


def list_vods(stores: Stores, streamer_ids: Sequence[str] | None = None, since: datetime | None = None) -> Listing:
    """By default, of those whose daily turn has come. One channel's failure is noted, and does not stop the rest."""
    on_youtube = _list_youtube(stores, streamer_ids)
    if (on_youtube.channels or on_youtube.failures) and not stores.home.settings(TwitchSettings).has_credentials:
        return on_youtube
    listing = _list_twitch(stores, streamer_ids, since)
    listing.channels += on_youtube.channels
    listing.new_or_changed += on_youtube.new_or_changed
    listing.failures |= on_youtube.failures
    return listing


def _list_youtube(stores: Stores, streamer_ids: Sequence[str] | None) -> Listing:
    control, listing, outages = stores.control, Listing(), list[str]()
    for channel in youtube_channels.followed(control, None):
        is_wanted = channel.is_due if streamer_ids is None else channel.streamer_id in streamer_ids
        if not is_wanted or youtube.is_resting(control) or len(outages) >= OUTAGE_FAILURES + listing.channels:
            continue
        streamers.begin_listing(control, [channel.streamer_id])
        in_full = channel.is_due_in_full or streamer_ids is not None
        try:
            lists = youtube.read_lists(stores, channel, in_full=in_full)
        except GhostError as error:
            listing.failures[channel.streamer_id] = str(error)
            if isinstance(error, TransientError) and not youtube.note_if_turned_away(control, str(error)):
                outages.append(str(error))
        else:
            youtube.store_channel(stores, lists[0])
            found = [v for v in youtube.videos_of(lists, channel.title_filter) if v.streamer_id == channel.streamer_id]
            known = vods.read(stores.control, [vod.vod_id for vod in found])
            listing.new_or_changed += store_vods(
                stores, [youtube.as_known(vod, known.get(vod.vod_id)) for vod in found]
            )
            listing.channels += 1
        streamers.end_listing(
            control, {channel.streamer_id: listing.failures.get(channel.streamer_id)}, in_full=in_full
        )
    note_lookups(stores, "youtube", listing.channels or not outages, outages)
    return listing


def _list_twitch(stores: Stores, streamer_ids: Sequence[str] | None, since: datetime | None) -> Listing:
    control, listing, failures_in_a_row = stores.control, Listing(), 0
    vetted = streamers.vetted_on_twitch(control)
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
        other = _list_twitch(stores, streamers.listed_without_trouble(control)[:1], None)
        listing.channels, listing.new_or_changed = other.channels, other.new_or_changed
    note_lookups(stores, "listing", listing.channels, list(listing.failures.values()))
    return listing


def store_vods(stores: Stores, found: Sequence[Vod]) -> int:
    """Returns how many were new or changed."""
    with stores.control.transaction():
        changed = vods.register(stores.control, found)
        unpublished.mark(stores.control, vods.scanned_ids(stores.control, vod_ids=changed), urgent=False)
    return len(changed)
