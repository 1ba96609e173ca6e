"""Take in what `sfot run` printed on another machine, as if our own worker had scanned it."""

import base64
import binascii
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.errors import BadInput, GhostError, LakeDamaged, PermanentError, TransientError
from bazaarghost_dagster.base.records import ChunkKey, Span, subtract
from bazaarghost_dagster.pipeline.catalog import added
from bazaarghost_dagster.pipeline.catalog.chunks import add_chunks
from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.pipeline.scanning.recording import Outcome, Recorder
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import parse_record
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.platforms.base import PlatformError
from bazaarghost_dagster.platforms.twitch.platform import GONE, as_streamer, as_vod
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import attempts, chunks, leases, streamers, vods
from bazaarghost_dagster.stores.spool import Spool, text_lines
from sfot.game import is_possible
from sfot.media.address import parse_source
from sfot.records import Detection, Gap, Result

MAX_BYTES = 200_000_000
_MAX_NAME_LENGTH = 64
_WINDOWS_PER_WRITE, _BYTES_PER_WRITE = 200, 30_000_000
_MOST_OPEN_DETECTIONS = 50_000
_FEWEST_FOR_HELIX = 5


@dataclass(frozen=True)
class Window:
    """One finished `sfot run`, or one chunk of a list."""

    result: Result
    detections: list[Detection]
    start: int
    end: int

    def bytes_in_memory(self) -> int:
        return sum(1_000 + len(each.evidence or "") for each in self.detections)


def read_windows(*paths: Path) -> Spool[Window]:
    """Read all before anything is stored, so that a bad line loses nothing. Failed windows are left out."""
    windows = Spool[Window]()
    for path in paths:
        before = len(windows)
        for window in _windows_in(path):
            windows.add(window)
        if len(windows) == before:
            raise BadInput(f"{path} holds no finished scan.")
    return windows


def _windows_in(path: Path) -> Iterator[Window]:
    found: defaultdict[str | None, list[Detection]] = defaultdict(list)
    open_detections = 0
    for number, line in enumerate(text_lines(path, MAX_BYTES), start=1):
        try:
            record = parse_record(line) if line.strip() and not line.startswith('{"level"') else None
            if isinstance(record, Detection):
                found[record.chunk].append(_checked(record))
                if (open_detections := open_detections + 1) > _MOST_OPEN_DETECTIONS:
                    raise ValueError(f"over {_MOST_OPEN_DETECTIONS:,} detections lack their result line")
            elif isinstance(record, Result):
                open_detections -= len(detections := found.pop(record.chunk, []))
                if window := _window(record, detections):
                    yield window
        except ValueError as error:
            raise BadInput(f"{path}, line {number}, is not output of `sfot run`: {error}") from None
    if found:
        raise BadInput(f"{path} ends before its last result line, so the scan was cut short. Run it again.")


@dataclass
class Imported:
    chunk_keys: list[str] = field(default_factory=list)
    matchups: int = 0
    partial_chunks: int = 0
    failures: dict[str, GhostError] = field(default_factory=dict)  # by source

    def count(self, outcome: Outcome) -> None:
        self.chunk_keys.append(outcome.chunk_key)
        self.matchups += len(outcome.scan.matchups) if outcome.scan else 0
        self.partial_chunks += outcome.problem is not None


def import_windows(stores: Stores, windows: Iterable[Window], advance: Callable[[int], object] = bool) -> Imported:
    """A video that cannot be cataloged, as when it was deleted since its scan, does not stop the others."""
    imported = Imported()
    for batch in in_batches(windows, _WINDOWS_PER_WRITE, Window.bytes_in_memory, _BYTES_PER_WRITE):
        _catalog_from_helix(stores, batch, imported.failures)
        shares: list[tuple[str, Window]] = []
        for window in batch:
            if window.result.source not in imported.failures:
                try:
                    shares += [(key, window) for key in _chunks_for(stores, window)]
                except LakeDamaged:
                    raise
                except (BadInput, PermanentError, TransientError) as error:
                    imported.failures[window.result.source] = error.with_traceback(None)  # which would keep the batch
        # Windows that share a chunk take turns.
        while first := dict(reversed(shares)):
            for outcome in _record(stores, dict(sorted(first.items()))):
                imported.count(outcome)
            shares = [(key, window) for key, window in shares if first[key] is not window]
        advance(len(batch))
    return imported


def _catalog_from_helix(stores: Stores, windows: Sequence[Window], failures: dict[str, GhostError]) -> None:
    """A hundred VODs a call. Whatever this leaves is probed one by one."""
    addresses = ((parse_source(window.result.source), window) for window in windows)
    new = {
        str(at.id): w for at, w in addresses if at.platform == "twitch" and not vods.find(stores.control, str(at.id))
    }
    if len(new) < _FEWEST_FOR_HELIX or not stores.home.settings(TwitchSettings).has_credentials:
        return
    with suppress(PlatformError):
        with open_helix(stores) as helix:
            videos = helix.videos(new)
            users = helix.users(ids=sorted({video.user_id for video in videos}))
        store_streamers(stores, list(map(as_streamer, users)))
        allowed = {user.id for user in users} - set(streamers.hidden_ids(stores.control))
        for video in videos:
            if video.user_id in allowed and (window := new[video.id]).start < video.duration:
                added.store_added(stores, as_vod(video), added.requested_span(video.duration, window.start, window.end))
        for vod_id in new.keys() - {video.id for video in videos}:
            failures[new[vod_id].result.source] = PermanentError(GONE)


def _chunks_for(stores: Stores, window: Window) -> list[str]:
    """Catalog its video if that is new, and plan what the window covers."""
    control, source = stores.control, window.result.source
    vod_id, span = added.vod_id_of(stores, parse_source(source)), Span(window.start, window.end)
    selection = chunks.Selection(vod_ids=[vod_id])
    planned = chunks.select(control, selection)
    if not any(chunk.is_active for chunk in planned):
        added.add_video(stores, source, window.start, window.end)
    elif any(end - start > 1 for start, end in subtract([span], [chunk.span for chunk in planned])):
        length = vods.read(stores.control, [vod_id])[vod_id].duration
        add_chunks(stores, vod_id, [added.requested_span(length, *span)])
    return [
        chunk.chunk_key
        for chunk in chunks.select(control, selection)
        if chunk.span.overlaps(span) and (chunk.worker_version or 0) <= window.result.worker_version
    ]


def _record(stores: Stores, windows: dict[str, Window]) -> list[Outcome]:
    """Give each chunk its share of its window. One covered only in part is finished here."""
    control, seconds = stores.control, stores.home.settings(SchedulingSettings).lease_seconds
    requeue(control, windows)
    if not (lease := leases.claim(control, windows, "backlog", attempts.IMPORT_RUNNER, seconds)):
        return []
    try:
        shares = [(ChunkKey.parse(key), windows[key]) for key in lease.chunk_keys]
        return Recorder(stores, lease).record_all(
            [(_share(w, key), [each for each in w.detections if key.start <= each.time < key.end]) for key, w in shares]
        )
    finally:
        leases.release(control, lease.id)


def _share(window: Window, chunk: ChunkKey) -> Result:
    uncovered = subtract([(chunk.start, chunk.end)], [(window.start, window.end)])
    gaps = [Gap(start=start, end=end, reason="outside the imported window") for start, end in uncovered]
    for gap in window.result.gaps:
        if gap.start < chunk.end and chunk.start < gap.end:
            gaps.append(replace(gap, start=max(gap.start, chunk.start), end=min(gap.end, chunk.end)))
    # The cost was another machine's, and would distort our own figures.
    free = replace(window.result, fetched_bytes=0, cpu_seconds=0, wall_seconds=0, peak_rss_mb=0)
    return replace(free, chunk=str(chunk), start=chunk.start, end=chunk.end, gaps=tuple(gaps))


def _checked(detection: Detection) -> Detection:
    name = detection.name
    if not (0 <= detection.time < 1e6 and 0 <= detection.confidence <= 1):
        raise ValueError("its time or confidence is out of range")
    if not is_possible(detection):
        raise ValueError("its day, wins or result break the game's rules")
    if (name is not None) != (detection.state in ("complete", "partial")):
        raise ValueError("its name and state disagree")
    if name is not None and not (name.isprintable() and 0 < len(name) <= _MAX_NAME_LENGTH):
        raise ValueError("its name is not one")
    try:
        is_jpeg = not detection.evidence or base64.b64decode(detection.evidence, validate=True).startswith(b"\xff\xd8")
    except binascii.Error:
        is_jpeg = False
    if not is_jpeg:
        raise ValueError("its evidence is not a JPEG in base64")
    return detection


def _window(result: Result, detections: list[Detection]) -> Window | None:
    if result.error or result.end is None or result.end == result.start:
        return None
    if not 0 <= result.start < result.end < 1e6:
        raise ValueError("its start or end is out of range")
    if result.detections != len(detections):
        raise ValueError(f"it counts {result.detections} detections, but {len(detections)} precede it")
    if parse_source(result.source).platform == "file":
        raise BadInput(f"{result.source} is a file, which has no public link to search for. Scan its URL instead.")
    return Window(result, detections, int(result.start), math.ceil(result.end))
