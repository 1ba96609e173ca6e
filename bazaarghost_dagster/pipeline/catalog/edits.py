"""A video that has become shorter was edited, so the times of its matchups no longer hold."""

import math
import random
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from bazaarghost_dagster.base import worker
from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.records import EDITED
from bazaarghost_dagster.pipeline.catalog.held import report_held
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, rescans, unpublished, vods
from sfot.records import Gap

# A link that is off by less still shows the plate.
TOLERANCE_SECONDS = 5
_MEASURED_PER_RUN = 50


def note_length(stores: Stores, vod_id: str, seconds: float) -> None:
    """Takes a finished video's true length. If it has shrunk, its results leave search and it is scanned again."""
    control, lake, length = stores.control, stores.lake, math.ceil(seconds)
    if seconds >= vods.scanned_seconds(control, vod_id) - TOLERANCE_SECONDS:
        return
    with lake.locked(), control.transaction():
        emptied = [
            replace(
                scan,
                gaps=(Gap(start=scan.key.start, end=scan.key.end, reason=EDITED),),
                detections=tuple(old.as_moved() for old in scan.detections),
                crops={},
            )
            for scan in lake.scans.read([vod_id])
        ]
        lake.scans.replace(emptied)
        chunks.note_results(control, emptied)
        vods.note_edited(control, vod_id, length)
        planned = chunks.select(control, chunks.Selection(vod_ids=[vod_id]))
        rescans.clear(control, keys := [chunk.chunk_key for chunk in planned])
        report_held(control, planned[0].subject)
        chunks.requeue(control, keys)
        unpublished.mark(control, [vod_id], urgent=True)


def measure_unlisted(stores: Stores, vod_ids: Collection[str]) -> None:
    """A vetted channel's listing gives the lengths of its videos. Any other video must be asked for its own."""
    unlisted = vods.scanned_but_unlisted(stores.control, vod_ids)
    for vod in random.sample(unlisted, min(len(unlisted), _MEASURED_PER_RUN)):
        with suppress(GhostError):
            if (info := worker.probe(stores.home, vod.source, briefly=True)).finished:
                note_length(stores, vod.vod_id, info.duration)
