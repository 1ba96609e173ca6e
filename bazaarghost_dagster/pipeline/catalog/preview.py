"""Sample a streamer's recent VOD, so that the operator can see whether their plates can be read."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from bazaarghost_dagster.base.errors import GhostError, PermanentError
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Span
from bazaarghost_dagster.base.wording import counted, percent
from bazaarghost_dagster.pipeline.catalog import skipping
from bazaarghost_dagster.pipeline.catalog.clients import game_id, open_helix
from bazaarghost_dagster.pipeline.worker import call
from bazaarghost_dagster.platforms.twitch.calls import open_client
from bazaarghost_dagster.platforms.twitch.chapters import look_up
from bazaarghost_dagster.platforms.twitch.gql import Gql
from bazaarghost_dagster.platforms.twitch.platform import vod_url
from bazaarghost_dagster.platforms.twitch.playback import recording_of
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import streamers
from sfot.records import Result

DEFAULT_MINUTES = 20
_VODS_TRIED = 20
_TALLEST_CHEAP_RENDITION = 360
_TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Preview:
    url: str
    start: int
    end: int
    plates: list[dict[str, Any]]
    profile: dict[str, Any] | None
    contact_sheet: str | None
    cost_warning: str | None = None
    clock: str | None = None  # what the game's clock gave, in a sentence or two


def make_preview(stores: Stores, streamer_id: str, minutes: int = DEFAULT_MINUTES) -> Preview:
    """The result is saved, so that vetting can store the profile that the operator saw."""
    vod_id, segment = _recent_segment(stores, streamer_id)
    # From the middle: streams open with a waiting screen.
    start = max(segment.start, (segment.start + segment.end - minutes * 60) // 2)
    end, folder = min(segment.end, start + minutes * 60), _folder(stores.home, streamer_id)
    arguments = ["calibrate", vod_url(vod_id), "--start", str(start), "--end", str(end), "--out", str(folder)]
    found = json.loads(call(stores.home, arguments, _TIMEOUT_SECONDS).splitlines()[-1])
    seen = (found["plates"], found["profile"], found["contact_sheet"])
    preview = Preview(vod_url(vod_id), start, end, *seen, _cost_warning(stores.home, vod_id))
    if preview.plates:
        preview = replace(preview, clock=_audit(stores, streamer_id, preview, folder / "profile.json"))
    with atomically(folder / "preview.json") as temporary:
        temporary.write_text(json.dumps(asdict(preview)))
    return preview


def saved_preview(home: Home, streamer_id: str, *, after: datetime | None = None) -> Preview | None:
    path = home.path / "previews" / streamer_id / "preview.json"
    if not path.is_file() or (after and path.stat().st_mtime < after.timestamp()):
        return None
    return Preview(**json.loads(path.read_text()))


def _audit(stores: Stores, streamer_id: str, preview: Preview, profile: Path) -> str:
    """Scan the sample whole, and turn skipping off if it would have missed a matchup."""
    window = ["--start", str(preview.start), "--end", str(preview.end)]
    try:
        printed = call(stores.home, ["run", preview.url, *window, "--audit", f"--profile={profile}"], _TIMEOUT_SECONDS)
    except GhostError as error:
        return f"The game's clock could not be tried: {error}"
    *lines, last = printed.splitlines()
    result = TypeAdapter(Result).validate_json(last)
    known = sum(bool(json.loads(line).get("winner")) for line in lines)
    (streamer,) = streamers.find(stores.control, ids=[streamer_id])
    skipping.review(stores.control, streamer_id, streamer.login, result)
    told = f"The game's clock told who won {known} of {counted(result.detections, 'fight')}."
    if result.skipping_would_miss:
        return f"{told} Skipping would have missed a matchup, so it is off for this channel."
    return f"{told} It lets {percent(result.skipped_seconds / (preview.end - preview.start))} of the video be skipped."


def _cost_warning(home: Home, vod_id: str) -> str | None:
    settings = home.settings(TwitchSettings)
    with open_client(settings.base_url) as client:
        held = recording_of(client, settings, vod_id)
    if held is None or held.smallest.height <= _TALLEST_CHEAP_RENDITION:
        return None
    return (
        f"This channel has no transcodes, so it is scanned at {held.smallest.name}: "
        f"about {held.smallest.bandwidth / 8 * 1800 / 1e6:,.0f} MB for each half hour. "
        "Where the game's clock shows, most of that is skipped. Channels with transcodes cost far less."
    )


def _folder(home: Home, streamer_id: str) -> Path:
    return home.folder(f"previews/{streamer_id}")


def _recent_segment(stores: Stores, streamer_id: str) -> tuple[str, Span]:
    game = game_id(stores)
    with open_helix(stores) as helix:
        videos = helix.videos_of_user(streamer_id)[:_VODS_TRIED]
    with Gql(stores.home.settings(TwitchSettings)) as gql:
        for video in videos:
            if segments := look_up(gql, video.id, video.duration, game).segments.spans:
                return video.id, max(segments, key=lambda span: span.end - span.start)
    raise PermanentError(f"None of this channel's latest {len(videos)} VODs shows the game.")
