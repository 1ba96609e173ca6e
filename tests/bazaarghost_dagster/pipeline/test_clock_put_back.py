from datetime import UTC, datetime, timedelta

from bazaarghost_dagster.base.records import AvailabilityCheck
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.scanning.backlog import requeue_scannable
from tests.support.pipeline import due_chunks, row_of

AHEAD = timedelta(days=365)


def test_a_video_confirmed_on_a_fast_clock_still_leaves_search(index, twitch):
    [vod] = index.add(["Marrow"])
    index.stores.lake.checks.append([AvailabilityCheck(vod.id, datetime.now(UTC) + AHEAD, "available", None)])
    twitch.delete_vod(vod)
    assert sweep(index.stores, "due").hidden == 1
    index.publish()
    assert len(index.published()) == 0


def test_a_chunk_scanned_on_a_fast_clock_is_rescanned(index):
    [vod] = index.add(["Marrow"])
    index.control.execute("update control.chunks set scanned_at = scanned_at + %s", [AHEAD])
    key = row_of(index.stores, "chunks", vod_id=vod.id)["chunk_key"]
    requeue_scannable(index.control, [key], datetime.now(UTC))
    assert due_chunks(index.stores) == [key]
