"""Tell Dagster about a chunk's results, and about changes that were made outside its runs."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from bazaarghost_dagster.base.records import Changes
from bazaarghost_dagster.orchestration.partitions import CHUNKS, register_chunks
from bazaarghost_dagster.pipeline.scanning.recording import Outcome
from bazaarghost_dagster.platforms.hls import without_secrets
from bazaarghost_dagster.stores.control import chunks, waiting_work
from bazaarghost_dagster.stores.postgres.connection import Connection

# A large prune or import must not flood Dagster with keys.
_MOST_NEW_KEYS = 2_000


def chunk_metadata(chunk: chunks.Chunk) -> dict[str, Any]:
    is_link = chunk.source.startswith(("http://", "https://"))
    return {
        "streamer": chunk.login or "none",
        "date": f"{chunk.vod_started_at:%Y-%m-%d}",
        "video": dg.MetadataValue.url(without_secrets(chunk.source)) if is_link else chunk.source,
        "dagster/partition_row_count": chunk.matchups or 0,
    }


def scan_metadata(control: Connection, outcome: Outcome) -> dict[str, Any]:
    """What a chunk's partition holds after a scan, and what that cost."""
    [chunk], result, problem = chunks.named(control, [outcome.chunk_key]), outcome.result, outcome.problem
    if chunk.is_unapplied:
        problem = "the earlier results stay until the rescan of the whole video is judged, or accepted."
    return {
        **chunk_metadata(chunk),
        **(Changes(*chunk.changes)._asdict() if chunk.changes else {}),
        "status": f"Scanned, but {problem}" if problem else "Scanned.",
        "gap_seconds": chunk.gap_seconds,
        "renditions": ", ".join(f"{step} {name}" for step, name in result.renditions.items()),
        "skipping": f"{result.skipping}, {result.skipped_seconds:.0f} s",
        "fetched_mb": round(result.fetched_bytes / 1e6, 1),
        **{name: getattr(result, name) for name in ("cpu_seconds", "wall_seconds", "peak_rss_mb", "worker_version")},
    }


def _report_chunks(instance: dg.DagsterInstance, changed: Sequence[chunks.Chunk], description: str) -> None:
    register_chunks(instance, [chunk.chunk_key for chunk in changed[:_MOST_NEW_KEYS]])
    shown = set(instance.get_dynamic_partitions(CHUNKS))
    for chunk in changed:
        if chunk.chunk_key in shown:
            event = dg.AssetMaterialization("detections", description, chunk_metadata(chunk), chunk.chunk_key)
            instance.report_runless_asset_event(event)


def report_forgotten_chunks(control: Connection, instance: dg.DagsterInstance) -> int:
    """Deleting a run deletes its materializations, and a done chunk would then look missing. Returns how many did."""
    shown = instance.get_materialized_partitions(dg.AssetKey("detections"))
    missing = chunks.named(control, [key for key in instance.get_dynamic_partitions(CHUNKS) if key not in shown])
    _report_chunks(instance, done := [chunk for chunk in missing if chunk.state == "done"], "Scanned earlier.")
    return len(done)


def report_actions(control: Connection, instance: dg.DagsterInstance) -> None:
    """Pass on what has been announced. A crash may repeat one event, and loses none."""
    while True:
        with control.transaction():
            if not (event := waiting_work.take_event(control)):
                return
            description, taken = event.details["description"], {"at": f"{event.requested_at:%Y-%m-%d %H:%M:%S %Z}"}
            for asset in event.details["assets"]:
                instance.report_runless_asset_event(dg.AssetMaterialization(asset, description, taken))
            if keys := event.details["chunk_keys"]:
                _report_chunks(instance, chunks.named(control, keys), description)
