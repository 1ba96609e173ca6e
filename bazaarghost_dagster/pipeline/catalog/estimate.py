"""What a backfill would scan, worked out without storing anything."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.records import Channel, Segments, Span, Vod
from bazaarghost_dagster.pipeline.catalog import added, clients
from bazaarghost_dagster.pipeline.catalog.planning import plan
from bazaarghost_dagster.pipeline.catalog.vods import videos_of
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.platforms.base import ChannelPlatform
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import channels, chunks, steering, vods
from sfot.media.address import parse_source

MOST_LISTED_AFRESH = 50
_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Estimate:
    vod_id: str
    title: str
    to_scan: list[Span]
    problem: str | None = None
    streamer_id: str | None = None
    started_at: datetime | None = None


def estimate_video(stores: Stores, source: str) -> Estimate:
    info, vod_id = added.inspect(stores.home, source), added.vod_id_of(stores, parse_source(source))
    return Estimate(vod_id, info.title or source, _to_scan(stores, vod_id, [Span(0, added.scannable_seconds(info))]))


def estimate_streamers(
    stores: Stores, streamer_ids: Sequence[str], since: datetime | None, until: datetime | None
) -> Iterator[Estimate]:
    """Without `since`, each streamer's age limit holds. Videos with nothing to scan may be left out."""
    control = stores.control
    settled = vods.settled_lengths(control, list(streamer_ids))
    for platform in clients.platforms_in_use(stores, streamer_ids):
        with clients.using(control, platform):
            for channel in _worth_listing(stores, platform, streamer_ids):
                first = since or steering.oldest_wanted(control, channel.streamer_id)
                for vod in videos_of(stores, platform, channel, in_full=True, since=first).vods:
                    is_wanted = (first or _EARLIEST) <= vod.started_at < (until or _LATEST)
                    if is_wanted and settled.get(vod.vod_id) != vod.duration:
                        settled.pop(vod.vod_id, None)
                        yield _estimate(stores, platform, vod)
    waiting = defaultdict(list)
    selection = chunks.Selection(list(streamer_ids), since=since, until=until, only_waiting=True)
    for chunk in chunks.select(control, selection):
        if chunk.vod_id in settled and chunk.is_active and (since or not chunk.is_too_old):
            waiting[chunk.vod_id].append(chunk.span)
    known = vods.read(control, waiting)
    for vod in map(known.__getitem__, waiting):
        yield Estimate(vod.vod_id, vod.title or "", sorted(waiting[vod.vod_id]), None, vod.streamer_id, vod.started_at)


def _worth_listing(stores: Stores, platform: ChannelPlatform, streamer_ids: Sequence[str]) -> list[Channel]:
    """Of many channels, only those whose catalog is out of date or unfinished."""
    control, pace = stores.control, platform.pace
    listed = channels.vetted(control, platform.name, streamer_ids)
    if len(streamer_ids) <= MOST_LISTED_AFRESH:
        return listed
    due = channels.due(control, platform.name, pace.list_all_every, pace.list_newest_every)
    wanted = {channel.streamer_id for channel, _ in due} | vods.streamers_with_unsettled(control)
    return [channel for channel in listed if channel.streamer_id in wanted]


def _estimate(stores: Stores, platform: ChannelPlatform, vod: Vod) -> Estimate:
    found = Segments(vod.vod_id, "confirmed", spans=(Span(0, vod.duration),))
    try:
        found = platform.look_up(vod).segments if platform.has_chapters else found
    except TransientError as error:
        found = Segments(vod.vod_id, "unknown", str(error))
    to_scan = _to_scan(stores, vod.vod_id, found.spans)
    return Estimate(vod.vod_id, vod.title or "", to_scan, found.problem, vod.streamer_id, vod.started_at)


def _to_scan(stores: Stores, vod_id: str, segments: Sequence[Span]) -> list[Span]:
    planned = chunks.select(stores.control, chunks.Selection(vod_ids=[vod_id]))
    window = stores.home.settings(SchedulingSettings).window_seconds
    new = plan(segments, [chunk.span for chunk in planned], window)
    return sorted(new + [chunk.span for chunk in planned if chunk.state not in ("done", "failed")])
