from dataclasses import asdict
from typing import Any

import dagster as dg

from bazaarghost_dagster.base.errors import NothingAnswered
from bazaarghost_dagster.defs.conventions import HOURLY, Materialized
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration.partitions import register_chunks
from bazaarghost_dagster.pipeline.catalog import unfinished
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.preview_queue import make_due_previews
from bazaarghost_dagster.pipeline.catalog.segments import find_segments
from bazaarghost_dagster.pipeline.catalog.streamers import discover
from bazaarghost_dagster.pipeline.catalog.vods import list_vods
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.chunks import next_due
from bazaarghost_dagster.stores.lake import tables

# So many waiting chunks become partitions before their turn. The `backfill_videos` job adds any other.
_SHOWN_AHEAD = 2_000


@dg.asset(group_name="catalog", kinds={"postgres", "deltalake"}, freshness_policy=HOURLY)
def streamers(stores: StoresParam) -> Materialized:
    """One row per channel that streams or has streamed the game, keyed by id because logins change."""
    metadata = {"skipped": "Discovery needs TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET."}
    if stores.home.settings(TwitchSettings).has_credentials:
        metadata = asdict(discover(stores))
    return _with_snapshot(stores, tables.STREAMERS, metadata)


@dg.asset(
    deps=[streamers, "live_streams"], group_name="catalog", kinds={"postgres", "deltalake"}, freshness_policy=HOURLY
)
def vods(stores: StoresParam) -> Materialized:
    """One row per video: the VODs of vetted streamers, listed daily and while they are live, and those added."""
    unfinished.note_try(stores.control)
    listing = list_vods(stores)
    if listing.is_unanswered:
        raise NothingAnswered(listing.problem)
    return _with_snapshot(stores, tables.VODS, asdict(listing))


@dg.asset(deps=[vods], group_name="catalog", kinds={"postgres", "deltalake"}, freshness_policy=HOURLY)
def segments(stores: StoresParam) -> Materialized:
    """One row per video, with its stretches of The Bazaar. A failed chapter lookup is `unknown` and tried again."""
    lookups = find_segments(stores)
    if lookups.outage:
        raise NothingAnswered(f"The chapters of no VOD could be read: {lookups.outage}")
    return _with_snapshot(stores, tables.SEGMENTS, asdict(lookups))


@dg.asset(deps=[segments], group_name="catalog", kinds={"postgres"}, freshness_policy=HOURLY)
def chunks(context: dg.AssetExecutionContext, stores: StoresParam) -> Materialized:
    """One row per window of video to scan: the confirmed segments, less what is planned, cut on a grid."""
    planned = plan_chunks(stores)
    unfinished.note_planned(stores.control)
    attempts = stores.home.settings(SchedulingSettings).max_attempts
    register_chunks(context.instance, next_due(stores.control, _SHOWN_AHEAD, attempts))
    hours = sum(key.end - key.start for key in planned) / 3600
    return dg.MaterializeResult(metadata={"new_chunks": len(planned), "new_hours": round(hours, 2)})


@dg.asset(deps=[streamers], group_name="catalog", kinds={"postgres"})
def previews(stores: StoresParam) -> Materialized:
    """One row per previewed streamer: their eligible VODs, and the verdict on the plates in a sample of one."""
    return dg.MaterializeResult(metadata=dict(make_due_previews(stores)))


def _with_snapshot(stores: Stores, table: tables.Table, metadata: dict[str, Any]) -> Materialized:
    from bazaarghost_dagster.stores.lake.snapshots import write_snapshots  # which loads Polars

    write_snapshots(stores, [table])
    return dg.MaterializeResult(metadata=metadata)
