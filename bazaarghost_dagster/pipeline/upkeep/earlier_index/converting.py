"""Turn the earlier system's rows into our records. Pure rules."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any, cast, get_args

from bazaarghost_dagster.base.records import ChunkKey, Scan, Span, StoredDetection, Vod, subtract
from bazaarghost_dagster.pipeline.catalog import profiles
from bazaarghost_dagster.pipeline.upkeep.earlier_index.tables import DetectionRow, ProfileRow, Reading, Tables, VodRow
from bazaarghost_dagster.platforms.twitch.platform import vod_url
from sfot.records import Gap, Rank

WORKER_VERSION = 0  # older than any of ours
SAME_SCREEN_SECONDS = 20
_SHOWN_ABOVE = 0.7
_ALIKE = 0.6
_MOST_ROWS_OF_A_VOD = 5_000
_DEFAULT_CROP = (0.5726, 0.7333, 0.35, 0.1125)
_CROP_MARGIN = 0.05


@dataclass(frozen=True)
class EarlierVod:
    vod: Vod
    is_completed: bool
    spans: tuple[Span, ...]
    matchups: list[StoredDetection]

    @property
    def told_until(self) -> int:
        return self.vod.duration if self.is_completed else self.matchups[-1].slot + SAME_SCREEN_SECONDS


def earlier_vods(tables: Tables) -> Iterator[EarlierVod]:
    """Those that were read, in whole or in part. Our own listing finds the others."""
    # Without the detections, a completed VOD would count as read and empty.
    if not tables.vods or not tables.detections:
        return
    usable, crowded = {row.id for row in tables.vods}, set[str]()
    for key, count in tables.detections.counts():
        cause = None
        if key not in usable and key not in tables.other_videos:
            cause = f"vods.csv has no usable row with the id {key[:30]!r}"
        elif count > _MOST_ROWS_OF_A_VOD:
            cause = f"its VOD is over the limit of {_MOST_ROWS_OF_A_VOD:,} rows"
            crowded.add(key)
        for reading in tables.detections.under(key) if cause else ():
            tables.reject(DetectionRow, reading.line, str(cause))
    for twitch_id, _ in tables.vods.counts():
        rows = sorted(tables.vods.under(twitch_id), key=lambda row: row.status == "completed")
        if crowded.isdisjoint(keys := dict.fromkeys(row.id for row in rows)):
            readings = (each for key in keys for each in tables.detections.under(key))
            found = _vod(rows[-1], matchups_of(e for e in readings if e.name and e.confidence > _SHOWN_ABOVE))
            if found.matchups or (found.is_completed and found.spans):
                yield found


def matchups_of(rows: Iterable[Reading]) -> list[StoredDetection]:
    """A screen that was stored twice keeps its first time and its best reading."""
    found: list[StoredDetection] = []
    for row in sorted(rows, key=lambda row: row.time):
        new = StoredDetection(
            slot=max(int(row.time), found[-1].slot + 1 if found else 0),
            time=row.time,
            name=row.name,
            state="partial" if row.is_truncated else "complete",
            rank=cast(Rank, row.rank) if row.rank in get_args(Rank) else None,
            confidence=row.confidence,
            day=row.day,
        )
        if same := [place for place, old in enumerate(found) if _is_same_screen(old, new)]:
            old = found[same[-1]]
            best = max(old, new, key=lambda each: (each.state == "complete", each.confidence))
            rank, day = best.rank or old.rank or new.rank, best.day or old.day or new.day
            found[same[-1]] = replace(best, slot=old.slot, time=old.time, rank=rank, day=day)
        else:
            found.append(new)
    return found


def scans_of(earlier: EarlierVod, pieces: Sequence[Span], now: datetime) -> list[Scan]:
    """Of a VOD that was not completed, a piece with matchups shows them until we have scanned it."""
    scans = []
    for start, end in pieces:
        found = tuple(each for each in earlier.matchups if start <= each.time < end)
        gaps = () if earlier.is_completed else (Gap(start=start, end=end, reason="the earlier system did not finish"),)
        if found or earlier.is_completed:
            scans.append(Scan(ChunkKey(earlier.vod.vod_id, start, end), now, WORKER_VERSION, None, gaps, found))
    return scans


def with_missing(stored: Scan, new: Scan) -> Scan | None:
    """An earlier import's scan, with the matchups of rows that were bad or absent then. None if there are none."""

    def is_stored(found: StoredDetection) -> bool:
        return any(_is_same_screen(*sorted((old, found), key=lambda each: each.time)) for old in stored.detections)

    if len(stored.matchups) < len(stored.detections) or not (
        missing := [d for d in new.detections if not is_stored(d)]
    ):
        return None
    detections = sorted([*stored.detections, *missing], key=lambda each: each.time)
    return replace(stored, scanned_at=new.scanned_at, detections=tuple(detections))


def profile_of(row: ProfileRow) -> dict[str, Any]:
    """Empty where the built-in one will do. A crop was drawn by hand, so it is trusted only loosely."""
    left, top, width, height = row.crop_region
    profile: dict[str, Any] = {}
    if any(abs(given - usual) > 0.001 for given, usual in zip(row.crop_region, _DEFAULT_CROP, strict=True)):
        sides = (left - _CROP_MARGIN, top - _CROP_MARGIN, left + width, top + height + _CROP_MARGIN)
        profile["region"] = [round(min(max(side, 0), 1), 4) for side in sides]
        # 0.85 finds plates from 0.6 of full size up to full size: an inset game's, and one that was cropped tightly.
        size = max(width / _DEFAULT_CROP[2], height / _DEFAULT_CROP[3])
        if size < 0.85:
            profile["scale"] = 0.85 if size >= 0.6 else round(max(size, 0.3), 2)
    if row.custom_edge is not None:
        profile["covered_from"] = round(min(left + row.custom_edge * width, 1), 4)
    return profile and profiles.with_profile({}, profile, row.from_date, row.to_date)


def _is_same_screen(old: StoredDetection, new: StoredDetection) -> bool:
    if new.time - old.time > SAME_SCREEN_SECONDS:
        return False
    shorter, longer = sorted((str(old.name).lower(), str(new.name).lower()), key=len)
    return (
        new.time - old.time < 1
        or longer.startswith(shorter)
        or SequenceMatcher(None, shorter, longer).ratio() >= _ALIKE
    )


def _vod(row: VodRow, matchups: list[StoredDetection]) -> EarlierVod:
    edges = list(map(int, row.bazaar_chapters))
    length = max([math.ceil(row.duration_seconds) or max(edges, default=0), *(each.slot + 1 for each in matchups)])
    played = list(zip(edges[::2], [*edges[1::2], length], strict=False)) or [(0, length)]
    outside = [each.slot for each in matchups if not any(start <= each.time < end for start, end in played)]
    played += [(slot - SAME_SCREEN_SECONDS, slot + SAME_SCREEN_SECONDS) for slot in outside]
    others = subtract([(0, length)], [(start, end) for start, end in played if start < end])
    spans = tuple(Span(*span) for span in subtract([(0, length)], list(others)))
    vod = Vod(
        row.source_id, "twitch", row.streamer_id, vod_url(row.source_id), row.title, row.published_at, length, True
    )
    return EarlierVod(vod, row.status == "completed", spans, matchups)
