"""Tell Dagster about a chunk's results, and about changes that were made outside its runs."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.orchestration.partitions import CHUNKS, register_chunks
from bazaarghost_dagster.platforms.hls import without_secrets
from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.control.database import open_control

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


def report_chunks(instance: dg.DagsterInstance, changed: Sequence[chunks.Chunk], description: str) -> None:
    register_chunks(instance, [chunk.chunk_key for chunk in changed[:_MOST_NEW_KEYS]])
    shown = set(instance.get_dynamic_partitions(CHUNKS))
    for chunk in changed:
        if chunk.chunk_key in shown:
            event = dg.AssetMaterialization("detections", description, chunk_metadata(chunk), chunk.chunk_key)
            instance.report_runless_asset_event(event)


def report_changed_chunks(home: Home, chunk_keys: Sequence[str], description: str) -> None:
    with open_control(home) as control, open_instance(home) as instance:
        report_chunks(instance, chunks.named(control, chunk_keys), description)


def report_assets(home: Home, names: Sequence[str], description: str) -> None:
    with open_instance(home) as instance:
        for name in names:
            instance.report_runless_asset_event(dg.AssetMaterialization(name, description))
