"""Videos that the operator adds by URL or path. They count as The Bazaar throughout, whoever made them."""

import hashlib
import math
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import ChunkKey, Span
from bazaarghost_dagster.pipeline.catalog import recordings
from bazaarghost_dagster.pipeline.catalog.chunks import add_chunks
from bazaarghost_dagster.pipeline.catalog.segments import segments_row, store_segments
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers, store_users
from bazaarghost_dagster.pipeline.catalog.vods import store_vods
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.pipeline.worker import probe
from bazaarghost_dagster.platforms.twitch.gql import Gql
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.lake.store import Row
from bazaarghost_dagster.stores.lake.tables import STREAMERS, VODS
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.media.address import Address, parse_source
from sfot.records import VideoInfo

MAX_HOURS = 100
# A matchup in the last seconds of a growing video is not whole yet; the next ingest plans them.
_GROWING_MARGIN_SECONDS = 15


def vod_id_of(control: Connection, address: Address) -> str:
    if address.id:
        return address.id if address.platform == "twitch" else f"yt-{address.id}"
    if address.platform == "file":
        return _file_id(control, Path(address.location))
    return f"hls-{_digest(address.location)}"


def _file_id(control: Connection, path: Path) -> str:
    """A file that has grown is the same video. One that another recording has replaced is not."""
    known = control.execute("select vod_id, source, fingerprint from control.vods where vod_id like 'file-%'")
    # Files that were added before there were fingerprints are known by their path and size.
    by_size = f"file-{_digest(f'{path}:{path.stat().st_size}')}" if path.is_file() else None
    for vod in known:
        earlier = vod["fingerprint"]
        if recordings.continues(path, Path(vod["source"]), earlier) if earlier else vod["vod_id"] == by_size:
            return str(vod["vod_id"])
    return f"file-{_digest(f'{path}:{recordings.fingerprint(path)}')}"


def _digest(identity: str) -> str:
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:12]


def inspect(home: Home, source: str) -> VideoInfo:
    """Raise unless the source is a video that can be added. Changes nothing."""
    info = probe(home, parse_source(source).location)
    if info.duration > MAX_HOURS * 3600:
        raise BadInput(f"The video is {info.duration / 3600:.0f} hours long; the limit is {MAX_HOURS}.")
    return info


def scannable_seconds(info: VideoInfo) -> int:
    return math.ceil(info.duration) if info.finished else max(int(info.duration) - _GROWING_MARGIN_SECONDS, 0)


def requested_span(length: int, start: int, end: int | None) -> Span:
    if end is not None and end <= start:
        raise BadInput(f"The end ({end} s) must come after the start ({start} s).")
    if start >= length:
        raise BadInput(f"There is nothing to scan from {start} s: only {length} s of the video can be read.")
    return Span(start, min(end or length, length))


def add_video(stores: Stores, source: str) -> str:
    """Catalog the video and its channel, and return its id."""
    address, info = parse_source(source), inspect(stores.home, source)
    vod_id = vod_id_of(stores.control, address)
    known = stores.lake.read(VODS, [vod_id])
    row: Row = known[0] | {"source": address.location} if known else _describe(stores, vod_id, address, info)
    if scalar(stores.control, "select hidden_at from control.streamers where streamer_id = %s", [row["streamer_id"]]):
        raise PermanentError("This video's streamer is hidden. See `bazaarghost hide streamer --undo`.")
    # Twitch's own figure for a finished VOD stands, so that this and the daily listing do not take turns changing it.
    if abs(row["duration"] - scannable_seconds(info)) > (1 if known and address.platform == "twitch" else 0):
        row["duration"] = scannable_seconds(info)
    store_vods(stores, [row])
    stores.control.execute(
        "update control.vods set added_by_operator = true, fingerprint = %s where vod_id = %s",
        [recordings.fingerprint(Path(address.location)) if address.platform == "file" else None, vod_id],
    )
    return vod_id


def confirm_throughout(stores: Stores, source: str) -> int:
    vod = _stored(stores, source)
    # While the live sentinel follows a VOD, its segments are the sentinel's to write.
    if not scalar(stores.control, "select recording from control.vods where vod_id = %s", [vod["vod_id"]]):
        whole = [Span(0, vod["duration"])] if vod["duration"] else []
        store_segments(stores, [segments_row(vod["vod_id"], whole, vod["duration"], recording=False)])
    return int(vod["duration"])


def plan_added(stores: Stores, source: str, start: int, end: int | None) -> list[ChunkKey]:
    vod = _stored(stores, source)
    span, window = requested_span(vod["duration"], start, end), stores.home.settings(SchedulingSettings).window_seconds
    with stores.control.transaction():
        keys = add_chunks(stores.control, vod["vod_id"], [span], window, "backlog")
        stores.control.execute(
            "update control.vods set stage = 'planned', eligible = true where vod_id = %s", [vod["vod_id"]]
        )
    return keys


def _stored(stores: Stores, source: str) -> Row:
    for vod in stores.lake.read(VODS, [vod_id_of(stores.control, parse_source(source))]):
        return vod
    raise BadInput(f"{source} is not cataloged: materialize `vods` for it first.")


def _describe(stores: Stores, vod_id: str, address: Address, info: VideoInfo) -> Row:
    # A video with no date is taken to have just ended, so that none of its matchups lies in the future.
    just_ended = datetime.now(UTC) - timedelta(seconds=info.duration)
    row = {
        "vod_id": vod_id,
        "platform": address.platform,
        "streamer_id": None,
        "source": address.location,
        "title": info.title or _title_from_path(address),
        "started_at": datetime.fromisoformat(info.started_at) if info.started_at else just_ended,
        "duration": scannable_seconds(info),
        "expires": False,
    }
    if address.platform == "twitch":
        return row | _twitch_details(stores, vod_id)
    if address.platform == "youtube" and info.channel_id:
        name, streamer_id = info.channel_name or info.channel_id, f"yt-{info.channel_id}"
        channel = {"streamer_id": streamer_id, "login": streamer_id, "display_name": name}
        store_streamers(stores, [{**channel, "avatar_url": None, "retention_days": None}])
        return row | {"streamer_id": streamer_id}
    return row


def _twitch_details(stores: Stores, vod_id: str) -> Row:
    with Gql(stores.home.settings(TwitchSettings)) as gql:
        details = gql.video(vod_id)
    if details is None:
        raise PermanentError(f"Twitch does not know VOD {vod_id}.")
    if details.owner and not stores.lake.read(STREAMERS, [details.owner.id]):
        store_users(stores, [details.owner])
    return {"title": details.title, "started_at": details.created_at, "streamer_id": details.owner and details.owner.id}


def _title_from_path(address: Address) -> str:
    path = address.location if address.platform == "file" else unquote(urlsplit(address.location).path)
    name = PurePosixPath(path.encode(errors="replace").decode())
    return re.sub(r"[\x00-\x1f]", "", f"{name.parent.name}/{name.name}".lstrip("/"))
