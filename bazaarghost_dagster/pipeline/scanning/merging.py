"""Turn an attempt's output into a chunk's row in the lake, given what was there before. Pure rules."""

import base64
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from bazaarghost_dagster.base.records import ChunkKey, subtract
from sfot.records import Detection, Gap, Result

Row = dict[str, Any]

# Two readings of one screen differ by a keyframe interval at most; two screens are at least five seconds apart.
SAME_MATCHUP_SECONDS = 4.5
# Twitch's stated length and the sum of a playlist's segments differ by less than this.
LENGTH_TOLERANCE_SECONDS = 10


def unscanned(chunk: ChunkKey, result: Result) -> list[Gap]:
    """The worker's gaps, and the end of the chunk if the playlist did not reach it yet."""
    gaps = list(result.gaps)
    if result.end is not None and result.end < chunk.end - LENGTH_TOLERANCE_SECONDS:
        gaps.append(Gap(start=max(result.end, chunk.start), end=chunk.end, reason="the video is shorter than listed"))
    return gaps


def merge_scan(
    chunk: ChunkKey, result: Result, found: Sequence[Detection], vod_scans: Sequence[Row], now: datetime
) -> Row:
    """New results replace the old, except in the new gaps. A matchup found again keeps its slot, and so its id."""
    before = next((scan for scan in vod_scans if scan["chunk_key"] == str(chunk)), None)
    gaps = unscanned(chunk, result)
    known = [detection for scan in vod_scans for detection in scan["detections"]]
    detections: list[Row] = []
    crops: list[Row] = []
    for detection in sorted(found, key=lambda detection: detection.time):
        slot = _slot(detection.time, known, {earlier["slot"] for earlier in detections})
        fields = {name: getattr(detection, name) for name in ("time", "name", "state", "rank", "confidence")}
        detections.append({"slot": slot, **fields})
        if detection.evidence:
            crops.append({"slot": slot, "jpeg": base64.b64decode(detection.evidence)})
    if before:
        slots = {detection["slot"] for detection in detections}
        detections += [old for old in before["detections"] if old["slot"] not in slots and _near_gap(old, gaps)]
        uncropped = {detection["slot"] for detection in detections} - {crop["slot"] for crop in crops}
        crops += [crop for crop in before["crops"] if crop["slot"] in uncropped]
        seen_before = list(subtract([(float(chunk.start), float(chunk.end))], _spans(before["gaps"])))
        gaps = [
            Gap(start=start, end=end, reason=gap.reason)
            for gap in gaps
            for start, end in subtract([(gap.start, gap.end)], seen_before)
        ]
    return {
        "vod_id": chunk.vod_id,
        "chunk_key": str(chunk),
        "start_second": chunk.start,
        "end_second": chunk.end,
        "scanned_at": now,
        "worker_version": result.worker_version,
        "profile_digest": result.profile_digest,
        "gaps": [asdict(gap) for gap in gaps],
        "detections": sorted(detections, key=lambda detection: detection["time"]),
        "crops": crops,
    }


def gap_seconds(scan: Row) -> float:
    return sum(end - start for start, end in _spans(scan["gaps"]))


def _spans(gaps: Sequence[Row]) -> list[tuple[float, float]]:
    return [(gap["start"], gap["end"]) for gap in gaps]


def _slot(time: float, known: Sequence[Row], taken: set[int]) -> int:
    near = [old for old in known if abs(old["time"] - time) <= SAME_MATCHUP_SECONDS and old["slot"] not in taken]
    if near:
        return int(min(near, key=lambda old: abs(old["time"] - time))["slot"])
    slot = int(time)
    while slot in taken:
        slot += 1
    return slot


def _near_gap(detection: Row, gaps: Sequence[Gap]) -> bool:
    """Whether a gap hid the screen, which goes on for some seconds after its start."""
    return any(gap.start - SAME_MATCHUP_SECONDS <= detection["time"] < gap.end for gap in gaps)
