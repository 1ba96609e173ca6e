"""A few frames of each fight whose plate was not found, kept in the home for the operator to look at."""

import base64
import os
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.control.chunks import Chunk
from sfot.records import Result

MOST_FRAMES, MOST_OF_A_VIDEO, KEPT_DAYS = 900, 24, 30
_FOLDER = "unseen"


@dataclass(frozen=True)
class KeptFrame:
    path: Path
    chunk: Chunk
    time: float
    fight_start: float | None  # None while a rescan that reported the fight is not applied


def keep(home: Home, result: Result) -> None:
    """A frame that cannot be written is left out, as it must not fail its scan."""
    now = time.time()
    for place, still in enumerate(result.unseen_frames):
        with suppress(OSError, ValueError):
            name = f"{quote(str(result.chunk), safe='')}@{still.time:.1f}.jpg"
            with atomically(home.folder(_FOLDER) / name) as temporary:
                temporary.write_bytes(base64.b64decode(still.jpeg))
                os.utime(temporary, (now, now - place / 1000))  # keeps their order: a fight's likeliest comes first


def kept(stores: Stores) -> list[KeptFrame]:
    """The latest first. Only of fights that are still unseen, in videos that may still be scanned."""
    return _wanted(stores, _files(stores.home))


def tidy(stores: Stores) -> None:
    """Delete all the others: of fights found since, of videos that are hidden or gone, and those past the limits."""
    files = _files(stores.home)
    for path in files.keys() - {frame.path for frame in _wanted(stores, files)}:
        path.unlink(missing_ok=True)


def _files(home: Home) -> dict[Path, float]:
    """With the time at which each was written."""
    written = {}
    for path in (home.path / _FOLDER).glob("*@*.jpg"):
        with suppress(FileNotFoundError):
            written[path] = path.stat().st_mtime
    return written


def _wanted(stores: Stores, files: dict[Path, float]) -> list[KeptFrame]:
    recent = [path for path in sorted(files, key=files.__getitem__) if files[path] > time.time() - KEPT_DAYS * 86_400]
    named = {path: unquote(path.stem).rpartition("@") for path in reversed(recent)}
    keys = {key for key, _, _ in named.values()}
    active = {c.chunk_key: c for c in chunks.named(stores.control, keys) if c.is_active} if keys else {}
    frames, of_video = [], Counter[str]()
    for path, (key, _, second) in named.items():
        if (chunk := active.get(key)) and of_video[chunk.vod_id] < MOST_OF_A_VIDEO:
            starts = [f["start"] for f in chunk.unseen_fights or () if f["start"] - 1 <= float(second) <= f["end"] + 1]
            if starts or chunk.is_unapplied:
                frames.append(KeptFrame(path, chunk, float(second), min(starts, default=None)))
                of_video[chunk.vod_id] += 1
    return frames[:MOST_FRAMES]
