"""List the VODs of vetted streamers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bazaarghost_dagster.base.errors import GhostError, TransientError
from bazaarghost_dagster.base.records import Channel, Vod
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog import clients
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.platforms.base import ChannelPlatform, CredentialsRefused, Listed
from bazaarghost_dagster.platforms.registry import WITH_CHANNELS
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import channels, unpublished, vods
from bazaarghost_dagster.stores.control.incidents import close_incident
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass
class Listing:
    channels: int = 0
    new_or_changed: int = 0
    failures: dict[str, str] = field(default_factory=dict)
    # Every platform was silent. While one answers, the others' failures stay on their channels' rows.
    is_unanswered: bool = False

    @property
    def problem(self) -> str | None:
        first = next(iter(self.failures.values()), None)
        return first and f"{counted(len(self.failures), 'channel')} could not be listed: {first}"


def list_vods(stores: Stores, streamer_ids: Sequence[str] | None = None, since: datetime | None = None) -> Listing:
    """By default, of those whose turn has come. One channel's failure is noted, and does not stop the rest."""
    control, listing, silent = stores.control, Listing(), list[bool]()
    for platform in clients.platforms_in_use(stores, streamer_ids):
        before, pace = listing.channels, platform.pace
        if streamer_ids is None:
            due = channels.due(control, platform.name, pace.list_all_every, pace.list_newest_every)
        else:
            due = [(channel, True) for channel in channels.vetted(control, platform.name, streamer_ids)]
        with clients.using(control, platform):
            outages = _list_each(stores, platform, due, since, listing)
            # A broken channel stays due, and is often the only one. Another shows whether the platform answers.
            if outages and listing.channels == before and streamer_ids is None:
                others = [(channel, False) for channel in channels.one_without_trouble(control, platform.name)]
                _list_each(stores, platform, others, None, listing)
        if listing.channels > before:
            close_incident(control, clients.auth_key(platform.name))
        clients.note_calls(control, platform.listing_call, listing.channels - before, outages)
        silent.append(bool(outages) and listing.channels == before)
    listing.is_unanswered = bool(silent) and all(silent)
    return listing


def videos_of(
    stores: Stores, platform: ChannelPlatform, channel: Channel, *, in_full: bool, since: datetime | None
) -> Listed:
    """As they would be stored."""
    listed = platform.list_videos(channel, in_full=in_full, since=since)
    known = vods.read(stores.control, [vod.vod_id for vod in listed.vods])
    merged = [platform.with_known(vod, known[vod.vod_id]) if vod.vod_id in known else vod for vod in listed.vods]
    return Listed(merged, listed.is_whole, listed.streamer)


def _list_each(
    stores: Stores, platform: ChannelPlatform, due: list[tuple[Channel, bool]], since: datetime | None, listing: Listing
) -> list[str]:
    """Each channel comes with whether to list it in full. Returns the failures that may be an outage."""
    control, outages, in_a_row = stores.control, list[str](), 0
    for channel, in_full in due:
        if in_a_row == platform.pace.failures_in_an_outage or clients.is_resting(control, platform):
            break
        channels.begin_listing(control, channel.streamer_id)
        try:
            listed = videos_of(stores, platform, channel, in_full=in_full, since=since)
        except GhostError as error:
            if not platform.is_set_up or isinstance(error, CredentialsRefused):
                raise
            listing.failures[channel.streamer_id] = str(error)
            channels.fail_listing(control, channel.streamer_id, str(error))
            if isinstance(error, TransientError) and not clients.note_if_turned_away(
                control, type(platform), str(error)
            ):
                outages.append(str(error))
                in_a_row += 1
        else:
            if listed.streamer:
                store_streamers(stores, [listed.streamer])
            listing.new_or_changed += store_vods(stores, listed.vods)
            if not platform.has_chapters:  # its filter may have changed meanwhile, or by a restore
                apply_title_filter(control, channel.streamer_id)
            if listed.is_whole:
                vods.note_full_listing(control, channel.streamer_id, [vod.vod_id for vod in listed.vods])
            listing.channels, in_a_row = listing.channels + 1, 0
            channels.end_listing(control, channel.streamer_id, platform.pace.list_all_every, in_full=listed.is_whole)
    return outages


def apply_title_filter(control: Connection, streamer_id: str) -> None:
    """To the videos that were listed under another filter. One that is partly scanned is finished."""
    channel = channels.of(control, streamer_id)
    platform, titles = WITH_CHANNELS[channel.platform], vods.unscanned_titles(control, streamer_id)
    vods.set_filtered_out(
        control, streamer_id, [key for key in titles if not platform.wants_title(channel, titles[key])]
    )


def store_vods(stores: Stores, found: Sequence[Vod]) -> int:
    """Returns how many were new or changed."""
    with stores.control.transaction():
        changed = vods.register(stores.control, found)
        unpublished.mark(stores.control, vods.scanned_ids(stores.control, vod_ids=changed), urgent=False)
    return len(changed)
