"""Plan chunks from segments. Live and backlog planning are this one function, so no second is planned twice."""

from collections.abc import Sequence
from datetime import timedelta

from bazaarghost_dagster.base.records import ChunkKey, Lane, Segments, Span
from bazaarghost_dagster.pipeline.catalog.planning import plan, seconds_until_due
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import check_requests, chunks, unpublished, vods


def plan_chunks(stores: Stores, streamer_ids: list[str] | None = None) -> list[ChunkKey]:
    """Plan the vetted streamers' VODs whose segments have just been read. Returns the new chunks."""
    due = stores.lake.segments.read(vods.due_for_planning(stores.control, streamer_ids))
    return [key for found in due.values() for key in _plan_vod(stores, found)]


def add_chunks(
    stores: Stores, vod_id: str, spans: Sequence[Span], lane: Lane = "backlog", settled_until: int | None = None
) -> list[ChunkKey]:
    """Add chunks for the seconds of `spans` that have none."""
    control, settings = stores.control, stores.home.settings(SchedulingSettings)
    window = settings.live_window_seconds if lane == "live" else settings.window_seconds
    with control.transaction():
        vods.find(control, vod_id, lock=True)
        pieces = plan(spans, chunks.planned_spans(control, vod_id), window, settled_until)
        keys = [ChunkKey(vod_id, *piece) for piece in pieces]
        chunks.add(control, keys, lane)
    return keys


def _plan_vod(stores: Stores, found: Segments) -> list[ChunkKey]:
    control, settings = stores.control, stores.home.settings(SchedulingSettings)
    margin = settings.live_margin_seconds
    with control.transaction():
        before = vods.find(control, found.vod_id, lock=True)
        was_recording = before is not None and before.recording
        if found.recording:
            keys = add_chunks(stores, found.vod_id, found.spans, "live", found.recorded_seconds - margin)
            seconds = seconds_until_due(found.spans, found.recorded_seconds, settings.live_window_seconds, margin)
            vods.mark_planned(control, found, timedelta(seconds=seconds))
        else:
            keys = add_chunks(stores, found.vod_id, found.spans, "live" if was_recording else "backlog")
            vods.mark_planned(control, found, None)
        if found.recording != was_recording and found.spans:
            check_requests.add(control, [found.vod_id])  # only a video that is known to play is shown
            unpublished.mark(control, [found.vod_id], urgent=True)
    return keys
