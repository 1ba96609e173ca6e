"""What a backfill would scan, worked out without storing anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.records import Segments, Span, Vod
from bazaarghost_dagster.pipeline.catalog import added, clients
from bazaarghost_dagster.pipeline.catalog.planning import plan
from bazaarghost_dagster.pipeline.catalog.vods import videos_of
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.platforms.base import ChannelPlatform
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import channels, chunks, steering
from sfot.media.address import parse_source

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
    """Without `since`, each streamer's age limit holds."""
    for platform in clients.platforms_in_use(stores, streamer_ids):
        with clients.using(stores.control, platform):
            for channel in channels.vetted(stores.control, platform.name, streamer_ids):
                first = since or steering.oldest_wanted(stores.control, channel.streamer_id)
                for vod in videos_of(stores, platform, channel, in_full=True, since=first).vods:
                    if (first or _EARLIEST) <= vod.started_at < (until or _LATEST):
                        yield _estimate(stores, platform, vod)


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
