"""Previews as they are kept in the home, with their pictures, and without the players who are hidden."""

import base64
import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from bazaarghost_dagster.base.files import write_atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import decisions, key_values, streamers
from bazaarghost_dagster.stores.control.streamers import StreamerState
from bazaarghost_dagster.stores.lake.public import are_hidden
from bazaarghost_dagster.stores.lake.warehouse import open_decisions
from sfot.records import Still

_BLANKED_FOR = "previews_blanked_for"
_LOCK = "previews"
SHEET, _FRAMES = "contact-sheet.png", "frames"  # `sfot calibrate` names the sheet


@dataclass(frozen=True)
class Preview:
    """What a sample showed. Its verdict is in Postgres."""

    url: str
    start: int
    end: int
    plates: list[dict[str, Any]]
    profile: dict[str, Any] | None
    contact_sheet: str | None
    cost_warning: str | None = None
    clock: str | None = None  # what the game's clock gave, in a sentence or two
    started_at: str | None = None  # the video's, in ISO 8601
    frames: list[float] = field(default_factory=list)  # the times of those kept, if it does not read well
    stored_profile: dict[str, Any] | None = None  # the streamer's, as it was then


def save_preview(stores: Stores, streamer_id: str, preview: Preview, sheet: bytes, frames: Iterable[Still]) -> Preview:
    """Returns it as saved, without whoever is hidden."""
    home, preview = stores.home, replace(preview, stored_profile=streamers.profile_of(stores.control, streamer_id))
    path = home.folder(f"previews/{streamer_id}") / "preview.json"
    with home.lock(_LOCK):
        preview = _without_hidden(stores, {path: preview})[path]
        _delete_pictures(path.parent)
        if preview.contact_sheet:
            sheet_file(home, streamer_id).write_bytes(sheet)
        for frame in frames if preview.frames else ():
            home.folder(f"previews/{streamer_id}/{_FRAMES}")
            frame_file(home, streamer_id, frame.time).write_bytes(base64.b64decode(frame.jpeg))
        _save(preview, path)
    return preview


def saved_preview(home: Home, streamer_id: str, *, after: datetime | None = None) -> Preview | None:
    path = _folder(home, streamer_id) / "preview.json"
    try:
        if after and path.stat().st_mtime < after.timestamp():
            return None
        return Preview(**json.loads(path.read_text()))
    except (FileNotFoundError, ValueError, TypeError):  # a damaged one is as good as none
        return None


def standing_proposal(stores: Stores, streamer: StreamerState) -> dict[str, Any] | None:
    """The profile that their preview proposed, unless the operator has since vetted them or given them another."""
    seen = saved_preview(stores.home, streamer.streamer_id, after=streamer.vetted_at or streamer.unvetted_at)
    if seen and seen.stored_profile in (None, streamers.profile_of(stores.control, streamer.streamer_id)):
        return seen.profile
    return None


def sheet_file(home: Home, streamer_id: str) -> Path:
    return _folder(home, streamer_id) / SHEET


def frame_file(home: Home, streamer_id: str, time: float) -> Path:
    return _folder(home, streamer_id) / _FRAMES / f"{time}.jpg"


def delete_preview(home: Home, streamer_id: str) -> None:
    with home.lock(_LOCK):
        shutil.rmtree(_folder(home, streamer_id), ignore_errors=True)


def blank_hidden_players(stores: Stores) -> None:
    """In every saved preview, if the hides have changed since that was last done."""
    players = decisions.hidden_players(stores.control)
    digest = hashlib.sha256(json.dumps(players).encode()).hexdigest()
    if key_values.recall(stores.control, _BLANKED_FOR) == digest:
        return
    with stores.home.lock(_LOCK):
        saved = {}
        for path in stores.home.path.glob("previews/*/preview.json"):
            if preview := saved_preview(stores.home, path.parent.name):
                saved[path] = preview
            else:  # Nobody can tell whom a damaged one shows.
                _delete_pictures(path.parent)
                path.unlink()
        for path, blanked in _without_hidden(stores, saved).items():
            if blanked != saved[path]:
                before = path.stat()
                _delete_pictures(path.parent)
                _save(blanked, path)
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # which is the preview's date
    key_values.note(stores.control, _BLANKED_FOR, digest)


def _without_hidden(stores: Stores, saved: dict[Path, Preview]) -> dict[Path, Preview]:
    """The crop, the contact sheet and the frames picture the name, so they go too."""
    if not decisions.hidden_players(stores.control):
        return saved
    with open_decisions(stores) as session:
        answers = iter(are_hidden(session, [plate for preview in saved.values() for plate in preview.plates]))
    blanked, blank = dict(saved), {"name": None, "state": "hidden", "evidence": None}
    for path, preview in saved.items():
        if (plates := [plate | blank if next(answers) else plate for plate in preview.plates]) != preview.plates:
            blanked[path] = replace(preview, plates=plates, contact_sheet=None, frames=[])
    return blanked


def _delete_pictures(folder: Path) -> None:
    (folder / SHEET).unlink(missing_ok=True)
    shutil.rmtree(folder / _FRAMES, ignore_errors=True)


def _save(preview: Preview, path: Path) -> None:
    write_atomically(path, json.dumps(asdict(preview)))


def _folder(home: Home, streamer_id: str) -> Path:
    return home.path / "previews" / streamer_id
