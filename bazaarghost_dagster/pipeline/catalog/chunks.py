"""Plan chunks from segments. Live and backlog planning are this one function, so no second is planned twice."""

from collections.abc import Sequence
from datetime import timedelta

from bazaarghost_dagster.base.records import ChunkKey, Lane, Span
from bazaarghost_dagster.pipeline.catalog.planning import LEAD_SECONDS, plan, with_future
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import check_requests, chunks, unpublished, vods


def plan_chunks(stores: Stores, streamer_ids: list[str] | None = None) -> list[ChunkKey]:
    """Plan the vetted streamers' VODs whose segments have just been read. Returns the new chunks."""
    return [key for vod_id in vods.due_for_planning(stores.control, streamer_ids) for key in _plan_vod(stores, vod_id)]


def add_chunks(stores: Stores, vod_id: str, spans: Sequence[Span], lane: Lane = "backlog") -> list[ChunkKey]:
    """Add chunks for the seconds of `spans` that have none."""
    control, window = stores.control, stores.home.settings(SchedulingSettings).window_seconds
    with control.transaction():
        vods.find(control, vod_id, lock=True)
        keys = [ChunkKey(vod_id, *piece) for piece in plan(spans, chunks.planned_spans(control, vod_id), window)]
        chunks.add(control, keys, lane)
    return keys


def _plan_vod(stores: Stores, vod_id: str) -> list[ChunkKey]:
    control, window = stores.control, stores.home.settings(SchedulingSettings).window_seconds
    with control.transaction():
        before, found = vods.find(control, vod_id, lock=True), vods.segments(control, [vod_id])[vod_id]
        was_recording = before is not None and before.recording
        spans = with_future(found.spans, found.recorded_seconds, window) if found.recording else found.spans
        ahead = spans[-1].end - found.recorded_seconds if spans else 0
        keys = add_chunks(stores, vod_id, spans, "live" if found.recording or was_recording else "backlog")
        vods.mark_planned(control, vod_id, timedelta(seconds=ahead - LEAD_SECONDS) if ahead > 0 else None)
        # Only a video that is known to play is shown, so a stream is checked with each of its chunks.
        if found.spans and (found.recording != was_recording or (found.recording and keys)):
            check_requests.add(control, [found.vod_id])
            unpublished.mark(control, [found.vod_id], urgent=not found.recording)
        if was_recording:
            chunks.drop_unrecorded(control)
    return keys
