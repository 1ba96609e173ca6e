"""The names of the jobs, and the run config that each takes."""

from collections.abc import Sequence
from typing import Any

DISCOVER = "discover_streamers"
CATALOG = "refresh_catalog"
ADD_VIDEO = "add_video"
SUBSCRIBE = "reconcile_subscriptions"
POLL = "poll_streams"
LOOK = "look_at_live_channels"
SCAN = "scan_chunks"
PUBLISH = "publish_changes"
SWEEP = "sweep_availability"
REPUBLISH = "compare_and_republish"

LEASE_TAG = "bazaarghost/lease"
LANE_TAG = "bazaarghost/lane"
CHUNK_PARTITIONS = "chunks"

RunConfig = dict[str, Any]


def streamers_config(streamer_ids: Sequence[str], *, live: bool = False) -> RunConfig:
    return _catalog_config({"streamer_ids": list(streamer_ids), "live": live})


def video_config(source: str, start: int = 0, end: int | None = None) -> RunConfig:
    return _catalog_config({"source": source, "start": start, "end": end})


def publish_config(reach: str = "requested", *, force: bool = False) -> RunConfig:
    """For `PUBLISH` and `SWEEP`: check availability as far as `reach`, then model and publish what changed."""
    changed_only = {"config": {"changed_only": True}}
    availability = {"config": {"reach": reach, "force": force}}
    return {"ops": {"availability": availability, "sql_models": changed_only, "published": changed_only}}


def range_tags(chunk_keys: Sequence[str], lease_id: str, lane: str) -> dict[str, str]:
    return {
        "dagster/asset_partition_range_start": chunk_keys[0],
        "dagster/asset_partition_range_end": chunk_keys[-1],
        LEASE_TAG: lease_id,
        LANE_TAG: lane,
    }


def _catalog_config(scope: dict[str, Any]) -> RunConfig:
    return {"ops": {asset: {"config": scope} for asset in ("vods", "segments", "chunks")}}
