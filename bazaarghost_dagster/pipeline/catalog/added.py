"""Videos that the operator adds by URL or path. What is asked for counts as The Bazaar, whoever made it."""

import math
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import ChunkKey, Lookup, Segments, Span, Vod
from bazaarghost_dagster.base.worker import probe
from bazaarghost_dagster.pipeline.catalog.chunks import add_chunks
from bazaarghost_dagster.pipeline.catalog.segments import store_segments
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.catalog.vods import store_vods
from bazaarghost_dagster.platforms import files
from bazaarghost_dagster.platforms.hls import without_secrets
from bazaarghost_dagster.platforms.registry import PLATFORMS, platform_named
from bazaarghost_dagster.stores import Stores, hides
from bazaarghost_dagster.stores.control import decisions, streamers, vods, waiting_work
from sfot.media.address import Address, parse_source
from sfot.records import VideoInfo

MAX_HOURS = 100
# A matchup in the last seconds of a growing video is not whole yet; the next ingest plans them.
_GROWING_MARGIN_SECONDS = 15
# Each turn costs three Dagster runs: one adds the new part, one scans it and one publishes it.
_ADD_AGAIN_AFTER = timedelta(minutes=30)


@dataclass(frozen=True)
class Added:
    vod: Vod
    new_chunks: list[ChunkKey]


def vod_id_of(stores: Stores, address: Address) -> str:
    """A file that has grown is the same video. One that another recording has replaced is not."""
    path = Path(address.location)
    for known in vods.local_files(stores.control) if address.platform == "file" else ():
        earlier = known.fingerprint
        if files.continues(path, Path(known.source), earlier) if earlier else known.vod_id == files.id_by_size(path):
            return known.vod_id
    return platform_named(stores.home, address.platform).vod_id(address)


def find_video(stores: Stores, text: str) -> str:
    """The id of a known video, from that id, its address, its public address or its path."""
    control, text = stores.control, text.strip()
    address = parse_source(text)
    shown_at = [vod_id for vod_id, url in decisions.public_addresses(control).items() if url == address.location]
    for vod_id in (text.encode(errors="replace").decode(), *shown_at, vod_id_of(stores, address)):
        if vods.find(control, vod_id) or vod_id in decisions.hidden_videos(control):
            return vod_id
    raise BadInput("There is no such video here. Give its link, or a matchup's id without the last number.")


def inspect(home: Home, source: str, *, briefly: bool = False) -> VideoInfo:
    """Raise unless the source is a video that can be added. Changes nothing."""
    info = probe(home, parse_source(source).location, briefly=briefly)
    if info.duration > MAX_HOURS * 3600:
        raise BadInput(f"The video is {info.duration / 3600:.0f} hours long; the limit is {MAX_HOURS}.")
    return info


def scannable_seconds(info: VideoInfo) -> int:
    return math.ceil(info.duration) if info.finished else max(int(info.duration) - _GROWING_MARGIN_SECONDS, 0)


def requested_span(length: int, start: int, end: int | None) -> Span:
    if end is not None and end <= start:
        raise BadInput(f"The end ({end} s) must come after the start ({start} s).")
    if not 0 <= start < length:
        raise BadInput(f"There is nothing to scan from {start} s: only {length} s of the video can be read.")
    return Span(start, min(end or length, length))


def add_video(
    stores: Stores, source: str, start: int = 0, end: int | None = None, info: VideoInfo | None = None
) -> Added:
    """Catalog the video and its channel, and plan it from `start` to `end`. Vetting its streamer plans the rest."""
    address, control = parse_source(source), stores.control
    info = info or inspect(stores.home, source)
    vod, streamer = platform_named(stores.home, address.platform).describe(_as_probed(stores, address, info), info)
    hides.carry_into_new_database(stores.home, control)
    if vod.streamer_id in streamers.hidden_ids(control):
        raise PermanentError("This video's streamer is hidden. See `bazaarghost hide streamer --undo`.")
    if vod.vod_id in decisions.hidden_videos(control):
        raise PermanentError(f"This video is hidden. See `bazaarghost hide video {vod.vod_id} --undo`.")
    span = requested_span(vod.duration, start, end)
    if streamer and (address.platform == "twitch" or not streamers.find(control, ids=[streamer.streamer_id])):
        store_streamers(stores, [streamer])
    new_chunks = store_added(stores, vod, span)
    if not info.finished and end is None and address.platform != "file":
        waiting_work.follow_video(control, address.location, vod.vod_id, start, _ADD_AGAIN_AFTER)
    return Added(vod, new_chunks)


def store_added(stores: Stores, vod: Vod, span: Span) -> list[ChunkKey]:
    """Catalog a video whose channel is known, and plan a span of it. Returns the new chunks."""
    control, whole = stores.control, Span(0, vod.duration)
    store_vods(stores, [vod])
    fingerprint = files.fingerprint(Path(vod.source)) if vod.platform == "file" else None
    vods.mark_added(control, vod.vod_id, fingerprint, whole=span == whole or not PLATFORMS[vod.platform].has_chapters)
    # While we follow a VOD live, its segments come from those lookups.
    if (state := vods.find(control, vod.vod_id)) and not state.recording:
        earlier = vods.segments(control, [vod.vod_id]).get(vod.vod_id)
        spans = (whole,) if state.added_whole else (earlier and earlier.spans) or (span,)
        store_segments(stores, [Lookup(Segments(vod.vod_id, "confirmed", None, vod.duration, False, spans), "sure")])
        if not state.added_whole:
            vods.look_up_again(control, vod.vod_id)
    return add_chunks(stores, vod.vod_id, [span])


def _as_probed(stores: Stores, address: Address, info: VideoInfo) -> Vod:
    vod_id, seconds = vod_id_of(stores, address), scannable_seconds(info)
    if known := vods.read(stores.control, [vod_id]).get(vod_id):
        # Twitch's own figure stands, so that this and the daily listing do not take turns changing it.
        is_rounding = address.platform == "twitch" and abs(known.duration - seconds) <= 1
        return replace(known, source=address.location, duration=known.duration if is_rounding else seconds)
    # A video with no date is taken to have just ended, so that none of its matchups lies in the future.
    just_ended = datetime.now(UTC) - timedelta(seconds=info.duration)
    started_at = datetime.fromisoformat(info.started_at) if info.started_at else just_ended
    title = info.title or _title_from_path(address)
    return Vod(vod_id, address.platform, None, address.location, title, started_at, seconds, expires=False)


def _title_from_path(address: Address) -> str | None:
    if without_secrets(address.location) != address.location:
        return None  # The folders of a private address may be secrets too.
    path = address.location if address.platform == "file" else unquote(urlsplit(address.location).path)
    name = PurePosixPath(path.encode(errors="replace").decode())
    return re.sub(r"[\x00-\x1f]", "", f"{name.parent.name}/{name.name}".lstrip("/"))
