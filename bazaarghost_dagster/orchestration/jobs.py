"""The names of the jobs, and the run config and tags that they take."""

from collections.abc import Sequence
from typing import Any

DISCOVER = "discover_streamers"
CATALOG = "refresh_catalog"
ADD_VIDEO = "add_video"
PREVIEW = "preview_streamers"
BACKFILL = "backfill_videos"
SUBSCRIBE = "reconcile_subscriptions"
POLL = "poll_streams"
FOLLOW = "follow_live"
SCAN = "scan_chunks"
PUBLISH = "publish_changes"
SWEEP = "sweep_availability"
REPUBLISH = "compare_and_republish"
NOTIFY = "notify_followers"
BACK_UP = "back_up"
REPAIR = "repair_lake"
CAP_ARCHIVE = "cap_archive"
COMPACT_LAKE = "compact_lake"
TIDY_LAKE = "tidy_lake"
TIDY_HISTORY = "tidy_history"
CARDS = "refresh_cards"
MEASURE = "measure_accuracy"
KEEP_HOUSE = "keep_house"
# The console asks for this as for a job. It is `SWEEP`, of every video and believing the answers.
FORCE_SWEEP = "believe_the_sweep"

# dagster.yaml limits the runs by these two.
POOL_TAG = "bazaarghost/pool"
JOB_TAG = "bazaarghost/job"
RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
PARTITION_TAG = "dagster/partition"
BACKFILL_TAG = "dagster/backfill"
URGENT = {"dagster/priority": "10"}

RunConfig = dict[str, Any]


def scan_config(*, rescan: bool) -> RunConfig:
    return {"ops": {"detections": {"config": {"rescan": rescan}}}}


def publish_config(reach: str = "requested", *, force: bool = False) -> RunConfig:
    """For `PUBLISH` and `SWEEP`: check availability as far as `reach`, then model and publish what changed."""
    availability = {"availability": {"config": {"reach": reach, "force": force}}}
    return {"ops": availability, "resources": {"extent": {"config": {"changed_only": True}}}}


def scan_tags(chunk_keys: Sequence[str], pool: str) -> dict[str, str]:
    return {RANGE_TAGS[0]: chunk_keys[0], RANGE_TAGS[1]: chunk_keys[-1], POOL_TAG: pool}
