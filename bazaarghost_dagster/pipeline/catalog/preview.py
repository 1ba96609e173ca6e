"""Sample a streamer's recent VOD, so that the operator can see whether their plates can be read."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from bazaarghost_dagster.base.errors import GhostError, PermanentError, TransientError
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Span
from bazaarghost_dagster.base.wording import counted, percent
from bazaarghost_dagster.base.worker import call
from bazaarghost_dagster.pipeline.catalog import clients, skipping
from bazaarghost_dagster.platforms.registry import WITH_CHANNELS
from bazaarghost_dagster.platforms.twitch.platform import Twitch
from bazaarghost_dagster.platforms.twitch.playback import Recording, recording_of
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import channels, decisions, key_values, streamers, waiting_work
from bazaarghost_dagster.stores.lake.public import are_hidden
from bazaarghost_dagster.stores.lake.warehouse import Session, open_decisions
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.records import Result

DEFAULT_MINUTES = 20
MAX_WAITING = 5
_VODS_TRIED = 20
_TALLEST_CHEAP_RENDITION = 360
_TIMEOUT_SECONDS = 900
_BLANKED_FOR = "previews_blanked_for"
_LOCK = "previews"
_SHEET = "contact-sheet.png"  # as `sfot calibrate` names it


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


def make_preview(
    stores: Stores, streamer_id: str, minutes: int = DEFAULT_MINUTES, list_url: str | None = None
) -> Preview:
    """The result is saved, so that vetting can store the profile that the operator saw."""
    url, segment, warning = _recent_segment(stores, streamer_id, minutes * 60, list_url)
    # From the middle: streams open with a waiting screen.
    start = max(segment.start, (segment.start + segment.end - minutes * 60) // 2)
    end, folder = min(segment.end, start + minutes * 60), stores.home.folder(f"previews/{streamer_id}")
    arguments = ["calibrate", url, "--start", str(start), "--end", str(end), "--out", str(folder)]
    found = json.loads(call(stores.home, arguments, _TIMEOUT_SECONDS).splitlines()[-1])
    seen = (found["plates"], found["profile"], found["contact_sheet"])
    preview = Preview(url, start, end, *seen, warning)
    if preview.plates:
        preview = replace(preview, clock=_audit(stores, streamer_id, preview, folder / "profile.json"))
    with stores.home.lock(_LOCK), open_decisions(stores) as session:
        preview = _without_hidden(session, preview, folder)
        _save(preview, folder / "preview.json")
    waiting_work.announce(stores.control, f"Streamer {streamer_id} was previewed.", "previews")
    return preview


def ask_for_preview(control: Connection, streamer_id: str) -> None:
    waiting = [work.subject for work in waiting_work.due(control, "preview")]
    if streamer_id not in waiting:
        if len(waiting) >= MAX_WAITING:
            raise TransientError(f"{MAX_WAITING} previews are under way already. Try again when one is done.")
        waiting_work.ask(control, "preview", streamer_id)


def make_waiting_previews(stores: Stores) -> int:
    """Returns how many it tried. One whose run is killed stays waiting, and the next run makes it."""
    for work in reversed(due := waiting_work.due(stores.control, "preview")):
        try:
            make_preview(stores, work.subject)
        except GhostError as error:
            waiting_work.settle(stores.control, work, str(error))
        except Exception:
            waiting_work.settle(stores.control, work, "It failed unexpectedly; see its run in the Dagster UI.")
            raise
        else:
            waiting_work.settle(stores.control, work)
    return len(due)


def blank_hidden_players(stores: Stores) -> None:
    """In every saved preview, if the hides have changed since that was last done."""
    players = decisions.hidden_players(stores.control)
    digest = hashlib.sha256(json.dumps(players).encode()).hexdigest()
    if key_values.recall(stores.control, _BLANKED_FOR) == digest:
        return
    with stores.home.lock(_LOCK), open_decisions(stores) as session:
        for path in stores.home.path.glob("previews/*/preview.json"):
            try:
                saved, before = Preview(**json.loads(path.read_text())), path.stat()
            except (ValueError, TypeError):
                # Nobody can tell whom a damaged one shows, and it must not stop a hide.
                path.with_name(_SHEET).unlink(missing_ok=True)
                path.unlink()
                continue
            if (blanked := _without_hidden(session, saved, path.parent)) != saved:
                _save(blanked, path)
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # which is the preview's date
    key_values.note(stores.control, _BLANKED_FOR, digest)


def _without_hidden(session: Session, preview: Preview, folder: Path) -> Preview:
    """The contact sheet pictures the names, so it goes too."""
    if not any(hidden := are_hidden(session, preview.plates)):
        return preview
    (folder / _SHEET).unlink(missing_ok=True)
    blank = {"name": None, "state": "hidden"}
    plates = [plate | blank if is_hidden else plate for plate, is_hidden in zip(preview.plates, hidden, strict=True)]
    return replace(preview, plates=plates, contact_sheet=None)


def _save(preview: Preview, path: Path) -> None:
    with atomically(path) as temporary:
        temporary.write_text(json.dumps(asdict(preview)))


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
    if result.skipping == "off":
        return told
    if result.skipping_would_miss:
        return f"{told} Skipping would have missed a matchup, so it is off for this channel."
    return f"{told} It lets {percent(result.skipped_seconds / (preview.end - preview.start))} of the video be skipped."


def _cost_warning(held: Recording) -> str | None:
    if held.smallest.height <= _TALLEST_CHEAP_RENDITION:
        return None
    return (
        f"This channel has no transcodes, so it is scanned at {held.smallest.name}: "
        f"about {held.smallest.bandwidth / 8 * 1800 / 1e6:,.0f} MB for each half hour. "
        "Where the game's clock shows, most of that is skipped. Channels with transcodes cost far less."
    )


def _recent_segment(
    stores: Stores, streamer_id: str, seconds: int, list_url: str | None = None
) -> tuple[str, Span, str | None]:
    """From the latest VOD that we may watch and that has so much of the game, or else the one that has most."""
    channel, samples, withheld = channels.of(stores.control, streamer_id), [], 0
    with clients.using(stores.control, platform := WITH_CHANNELS[channel.platform](stores.home)):
        listed = platform.list_videos(
            replace(channel, followed_lists=[list_url]) if list_url else channel, in_full=False
        )
        videos = sorted(listed.vods, key=lambda video: video.started_at, reverse=True)[:_VODS_TRIED]
        if not isinstance(platform, Twitch):
            if not videos:
                raise PermanentError("None of this channel's latest videos passes its title filter.")
            return videos[0].source, Span(0, videos[0].duration), None
        if not videos:
            raise PermanentError("This channel has no past broadcasts: it may not be saving them.")
        for video in videos:
            found = platform.look_up(video).segments
            longest = max(found.spans, key=_length, default=Span(0, 0))
            if _length(longest) < (seconds if found.recording else 1):
                continue
            if held := recording_of(platform.gql.client, platform.settings, video.vod_id):
                samples.append((video.source, longest, _cost_warning(held)))
                if _length(longest) >= seconds:
                    break
            withheld += not held
    if samples:
        return max(samples, key=lambda sample: _length(sample[1]))
    if withheld:
        raise PermanentError("This channel's VODs of the game are for subscribers only, or do not play.")
    if found.recording and found.spans:
        raise TransientError(f"This channel's only VOD has just begun. Try again when it has {seconds // 60} minutes.")
    raise PermanentError(f"The game is not in this channel's latest {counted(len(videos), 'VOD')}.")


def _length(span: Span) -> int:
    return span.end - span.start
