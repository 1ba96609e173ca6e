"""Rescan only the stretches of a chunk in which the clock showed a fight and no plate was found.

The worker is given each stretch as a task. Their results become one, whose gaps are the rest of the chunk, so that
merging keeps all that was read there before.
"""

import threading
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from bazaarghost_dagster.base.records import subtract
from bazaarghost_dagster.base.worker import WorkerLog
from bazaarghost_dagster.pipeline.scanning.runners.base import Event, Runner
from bazaarghost_dagster.stores.control.chunks import Chunk
from sfot.errors import ErrorKind
from sfot.records import Detection, Failure, Gap, Progress, Result, Task, UnseenFight

_MARGIN_SECONDS = 2  # a plate's time is known only to a keyframe
_ADDED_UP = ("fetched_bytes", "cpu_seconds", "wall_seconds", "unfetched_results", "unfinished_fights")


def of_chunks(chosen: Sequence[Chunk], of_their_vods: Sequence[Chunk]) -> dict[str, list[list[float]]]:
    """What each chunk must scan. A stretch across an edge goes to both, as its plate may begin in either."""
    windows, found = defaultdict(list), {}
    for chunk in chosen:
        for fight in chunk.unseen_fights or ():
            windows[chunk.vod_id].append([max(0, fight["start"] - _MARGIN_SECONDS), fight["end"] + _MARGIN_SECONDS])
    for chunk in filter(can_take_stretches, of_their_vods):
        if inside := [[a, b] for a, b in windows[chunk.vod_id] if a < chunk.end_second and chunk.start_second < b]:
            found[chunk.chunk_key] = sorted(inside)
    return found


def can_take_stretches(chunk: Chunk) -> bool:
    """Any other is due for a whole scan, or waits for the operator's word on one."""
    return chunk.is_active and chunk.state == "done" and chunk.has_whole_results and not chunk.is_unapplied


def run(
    runner: Runner, listed: Sequence[Chunk], tasks: Sequence[Task], cancelled: threading.Event
) -> Generator[Event, None, None]:
    """As `runner.run`, with one task for each chunk. Those that are limited to stretches are scanned only there."""
    limited = {chunk.chunk_key: chunk for chunk in listed if chunk.stretches and chunk.has_whole_results}
    owners: dict[str | None, Chunk] = {}
    sent = [task for task in tasks if task.id not in limited]
    for task in (task for task in tasks if task.id in limited):
        skipping = None if task.skipping == "audit" else task.skipping  # an audit is of a whole chunk
        for number, (start, end) in enumerate(limited[task.id].stretches or ()):
            sent.append(replace(task, id=f"{task.id}_{number}", start=start, end=end, skipping=skipping))
            owners[sent[-1].id] = limited[task.id]
    results, plates = defaultdict[str, list[Result]](list), defaultdict[str | None, list[Detection]](list)
    with closing(runner.run(sent, cancelled)) as events:
        for event in events:
            if isinstance(event, WorkerLog) or not (chunk := owners.get(event.chunk)):
                yield event
                continue
            done, parts = results[chunk.chunk_key], len(chunk.stretches or ())
            if isinstance(event, Progress):
                yield replace(event, chunk=chunk.chunk_key, percent=(100 * len(done) + event.percent) / parts)
            elif isinstance(event, Detection):
                # One past the chunk's edge mends nothing, unless the chunk that owns it is looking there too.
                if any(each.vod_id == chunk.vod_id and _owns(each, event) for each in limited.values()):
                    plates[event.chunk].append(event)
                if _owns(chunk, event):
                    yield replace(event, chunk=chunk.chunk_key, day=event.day or _day_at(chunk, event.time))
            else:
                done.append(event)
                if len(done) == parts:
                    yield _as_one(chunk, done, plates)


def _owns(chunk: Chunk, found: Detection) -> bool:
    return chunk.start_second <= found.time < chunk.end_second


def _day_at(chunk: Chunk, time: float) -> int | None:
    days = (
        f["day"]
        for f in chunk.unseen_fights or ()
        if f["start"] - _MARGIN_SECONDS <= time <= f["end"] + _MARGIN_SECONDS
    )
    return next(map(int, days), None)


def _as_one(chunk: Chunk, parts: Sequence[Result], plates: Mapping[str | None, Sequence[Detection]]) -> Result:
    """A fight stays unseen until its plate is found. The chunk stays as outdated as most of it is."""
    before = [UnseenFight(**fight) for fight in chunk.unseen_fights or ()]  # type: ignore[arg-type]
    mended = [(part.start, part.end or part.start) for part in parts if plates.get(part.chunk)]
    rest = subtract([(float(chunk.start_second), float(chunk.end_second))], mended)
    totals: dict[str, Any] = {name: sum(getattr(part, name) for part in parts) for name in _ADDED_UP}
    failure = _failure(parts)
    return replace(
        parts[0],
        chunk=chunk.chunk_key,
        status="failed" if failure else "gaps",
        error=failure,
        start=chunk.start_second,
        end=min(chunk.end_second, parts[0].video_seconds or chunk.end_second),
        gaps=tuple(Gap(start=start, end=end, reason="not rescanned") for start, end in rest),
        unseen_fights=tuple(fight for fight in before if not any(a <= fight.start < b for a, b in mended)),
        unseen_frames=tuple(still for part in parts for still in part.unseen_frames),
        worker_version=chunk.worker_version or 0,
        profile_digest=chunk.profile_digest,
        cards_digest=chunk.cards_digest,
        weights_digest=chunk.weights_digest,
        peak_rss_mb=max(part.peak_rss_mb for part in parts),
        **totals,
    )


def _failure(parts: Sequence[Result]) -> Failure | None:
    """A gap inside a stretch fails the attempt, since the earlier scan would hide it."""
    failures = [part.error for part in parts if part.error] + [
        Failure(kind=ErrorKind.NETWORK, message=f"An unseen stretch could not be scanned: {gap.reason}", transient=True)
        for part in parts
        for gap in part.gaps
    ]
    return min(failures, key=lambda failure: failure.kind == ErrorKind.STOPPED, default=None)
