"""What a backfill would scan, worked out without storing anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bazaarghost_dagster.base.records import Span
from bazaarghost_dagster.pipeline.catalog import added, youtube
from bazaarghost_dagster.pipeline.catalog.clients import game_id, open_helix
from bazaarghost_dagster.pipeline.catalog.planning import plan
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.platforms.twitch.chapters import look_up
from bazaarghost_dagster.platforms.twitch.errors import TwitchError
from bazaarghost_dagster.platforms.twitch.gql import Gql
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, steering, streamers, vods, youtube_channels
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
    for streamer_id in streamer_ids:
        first = since or steering.oldest_wanted(stores.control, streamer_id)
        estimate = _on_youtube if streamers.is_on_youtube(streamer_id) else _on_twitch
        yield from estimate(stores, streamer_id, first or _EARLIEST, until or _LATEST)


def _on_youtube(stores: Stores, streamer_id: str, since: datetime, until: datetime) -> Iterator[Estimate]:
    [channel] = youtube_channels.followed(stores.control, [streamer_id])
    listed = youtube.videos_of(youtube.read_lists(stores, channel, in_full=True), channel.title_filter)
    known = vods.read(stores.control, [vod.vod_id for vod in listed])
    for vod in (known.get(each.vod_id, each) for each in listed):
        if since <= vod.started_at < until:
            yield Estimate(
                vod.vod_id, vod.title or "", _to_scan(stores, vod.vod_id, [Span(0, vod.duration)]), None, streamer_id
            )


def _on_twitch(stores: Stores, streamer_id: str, since: datetime, until: datetime) -> Iterator[Estimate]:
    game = game_id(stores)
    with open_helix(stores) as helix, Gql(stores.home.settings(TwitchSettings)) as gql:
        for video in (each for each in helix.videos_of_user(streamer_id, since=since) if each.created_at < until):
            try:
                found = look_up(gql, video.id, video.duration, game).segments
            except TwitchError as error:
                yield Estimate(video.id, video.title, [], str(error))
                continue
            to_scan = _to_scan(stores, video.id, found.spans)
            yield Estimate(video.id, video.title, to_scan, found.problem, streamer_id, video.created_at)


def _to_scan(stores: Stores, vod_id: str, segments: Sequence[Span]) -> list[Span]:
    planned = chunks.select(stores.control, chunks.Selection(vod_ids=[vod_id]))
    window = stores.home.settings(SchedulingSettings).window_seconds
    new = plan(segments, [chunk.span for chunk in planned], window)
    return sorted(new + [chunk.span for chunk in planned if chunk.state not in ("done", "failed")])
