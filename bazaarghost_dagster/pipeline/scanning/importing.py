"""Take in what `sfot run` printed on another machine, as if our own worker had scanned it."""

import base64
import binascii
import codecs
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.records import ChunkKey, subtract
from bazaarghost_dagster.pipeline.scanning import leases
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.pipeline.scanning.recording import Outcome, Recorder
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import parse_record
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.database import column
from sfot.media.address import parse_source
from sfot.records import Detection, Gap, Result

MAX_BYTES = 200_000_000
_MAX_NAME_LENGTH = 64


@dataclass(frozen=True)
class Window:
    """One finished `sfot run`, or one chunk of a list."""

    result: Result
    detections: list[Detection]
    start: int
    end: int


def read_windows(path: Path) -> list[Window]:
    """Read the whole file before anything is stored, so that a bad line loses nothing. Failed windows are left out."""
    windows = []
    found: defaultdict[str | None, list[Detection]] = defaultdict(list)
    for number, line in enumerate(_text(path).splitlines(), start=1):
        try:
            record = parse_record(line) if line.strip() and not line.startswith('{"level"') else None
            if isinstance(record, Detection):
                found[record.chunk].append(_checked(record))
            elif isinstance(record, Result) and (window := _window(record, found.pop(record.chunk, []))):
                windows.append(window)
        except ValueError as error:
            raise BadInput(f"{path}, line {number}, is not output of `sfot run`: {error}") from None
    if found:
        raise BadInput(f"{path} ends before its last result line, so the scan was cut short. Run it again.")
    if not windows:
        raise BadInput(f"{path} holds no finished scan.")
    return windows


def record_window(stores: Stores, vod_id: str, window: Window) -> Iterator[Outcome]:
    """Give each chunk its share of the window. One that the window covers only in part is left to finish here."""
    keys = column(
        stores.control,
        """
        select chunk_key from control.chunks
        where vod_id = %s and start_second < %s and end_second > %s and coalesce(worker_version, 0) <= %s
        order by start_second
        """,
        [vod_id, window.end, window.start, window.result.worker_version],
    )
    requeue(stores.control, keys)
    lease = leases.grant(
        stores.control, keys, "backlog", "import", stores.home.settings(SchedulingSettings).lease_seconds
    )
    if lease is None:
        return
    try:
        recorder = Recorder(stores, lease)
        for chunk in map(ChunkKey.parse, lease.chunk_keys):
            detections = [found for found in window.detections if chunk.start <= found.time < chunk.end]
            yield recorder.record(_share(window, chunk), detections)
    finally:
        leases.release(stores.control, lease.id)


def _share(window: Window, chunk: ChunkKey) -> Result:
    uncovered = subtract([(chunk.start, chunk.end)], [(window.start, window.end)])
    gaps = [Gap(start=start, end=end, reason="outside the imported window") for start, end in uncovered]
    for gap in window.result.gaps:
        if gap.start < chunk.end and chunk.start < gap.end:
            gaps.append(replace(gap, start=max(gap.start, chunk.start), end=min(gap.end, chunk.end)))
    # The cost was another machine's, and would distort our own figures.
    free = replace(window.result, fetched_bytes=0, cpu_seconds=0, wall_seconds=0, peak_rss_mb=0)
    return replace(free, chunk=str(chunk), start=chunk.start, end=chunk.end, gaps=tuple(gaps))


def _text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise BadInput(f"{path} is over the limit of {MAX_BYTES // 10**6} MB: split it after a result line.")
        # PowerShell's `>` writes UTF-16.
        return content.decode("utf-16" if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not text.") from None


def _checked(detection: Detection) -> Detection:
    name = detection.name
    if not (0 <= detection.time < 1e6 and 0 <= detection.confidence <= 1):
        raise ValueError("its time or confidence is out of range")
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
