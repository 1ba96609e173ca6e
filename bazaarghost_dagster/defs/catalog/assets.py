from dataclasses import asdict

import dagster as dg
from pydantic import Field

from bazaarghost_dagster.orchestration.instance import register_chunks
from bazaarghost_dagster.orchestration.resources import StoresParam
from bazaarghost_dagster.pipeline.catalog import added, live
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.segments import find_segments
from bazaarghost_dagster.pipeline.catalog.streamers import discover
from bazaarghost_dagster.pipeline.catalog.vods import due_for_refresh, list_vods
from bazaarghost_dagster.pipeline.scanning.backlog import next_chunks, revive_failed
from bazaarghost_dagster.pipeline.scanning.undecodable import resume_for_newer_worker
from bazaarghost_dagster.pipeline.settings import SchedulingSettings

# So many waiting chunks become partitions before their turn, to be seen and backfilled in the UI.
_SHOWN_AHEAD = 2_000

Materialized = dg.MaterializeResult[None]


class Scope(dg.Config):
    """By default, whatever is due among the vetted streamers."""

    streamer_ids: list[str] | None = Field(default=None, description="Only these vetted streamers, due or not.")
    live: bool = Field(default=False, description="Look at their streams, and list only their latest VODs.")
    source: str | None = Field(default=None, description="One video to add instead: a URL or a file.")
    start: int = Field(default=0, description="The first second of `source` to plan.")
    end: int | None = Field(default=None, description="The second of `source` at which to stop.")


@dg.asset(group_name="catalog", kinds={"twitch", "parquet"})
def streamers(stores: StoresParam) -> Materialized:
    """One row per channel that streams or has streamed the game, keyed by id because logins change."""
    return dg.MaterializeResult(metadata=asdict(discover(stores)))


@dg.asset(deps=[streamers], group_name="catalog", kinds={"twitch", "parquet"})
def vods(config: Scope, stores: StoresParam) -> Materialized:
    """One row per video: the VODs of vetted streamers, each listed daily, and whatever the operator adds."""
    if config.source:
        return dg.MaterializeResult(metadata={"vod_id": added.add_video(stores, config.source)})
    streamer_ids = due_for_refresh(stores) if config.streamer_ids is None else config.streamer_ids
    listing = live.look(stores, streamer_ids) if config.live else list_vods(stores, streamer_ids)
    return dg.MaterializeResult(metadata=asdict(listing))


@dg.asset(deps=[vods], group_name="catalog", kinds={"twitch", "parquet"})
def segments(config: Scope, stores: StoresParam) -> Materialized:
    """One row per video, with its stretches of The Bazaar. A failed chapter lookup is `unknown` and tried again."""
    if config.source:
        return dg.MaterializeResult(metadata={"seconds": added.confirm_throughout(stores, config.source)})
    return dg.MaterializeResult(metadata=asdict(find_segments(stores, config.streamer_ids, recent_only=config.live)))


@dg.asset(deps=[segments], group_name="catalog", kinds={"postgres"})
def chunks(context: dg.AssetExecutionContext, config: Scope, stores: StoresParam) -> Materialized:
    """One row per window of video to scan: the confirmed segments, less what is planned, cut on a grid."""
    if config.source:
        planned = added.plan_added(stores, config.source, config.start, config.end)
    else:
        planned = plan_chunks(stores, config.streamer_ids)
    if config.live:
        live.settle(stores.control, config.streamer_ids or [])
    else:
        resume_for_newer_worker(stores.control)
        revive_failed(stores.control, stores.home.settings(SchedulingSettings).max_attempts)
        register_chunks(context.instance, next_chunks(stores.control, "backlog", _SHOWN_AHEAD))
    hours = sum(key.end - key.start for key in planned) / 3600
    return dg.MaterializeResult(metadata={"new_chunks": len(planned), "new_hours": round(hours, 2)})
