import dagster as dg
from pydantic import Field

from bazaarghost_dagster.defs.conventions import asset_job, op_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.partitions import register_chunks
from bazaarghost_dagster.pipeline.scanning.backfilling import backfill_video, backfill_waiting_videos
from bazaarghost_dagster.stores.control.chunks import keys_of


class Video(dg.Config):
    source: str = Field(default="", description="A Twitch, YouTube or HLS URL, a Twitch VOD id, or a file's path.")
    start: int = Field(default=0, description="The first second to plan.")
    end: int | None = Field(default=None, description="The second at which to stop. Default: the end.")


@op_job(jobs.ADD_VIDEO)
def catalog_video(context: dg.OpExecutionContext, config: Video, stores: StoresParam) -> None:
    """Add a video to the front of the backlog. With no source, those asked for in the console or still growing."""
    if config.source:
        register_chunks(
            context.instance, keys_of(backfill_video(stores, config.source, config.start, config.end).queued)
        )
    else:
        backfill_waiting_videos(stores)


discover_job = asset_job(jobs.DISCOVER, ["streamers", "subscriptions"], "Find who streams the game, and mend EventSub.")
catalog_job = asset_job(jobs.CATALOG, ["vods", "segments", "chunks"], "Plan the vetted streamers' new VODs.")
preview_job = asset_job(jobs.PREVIEW, ["previews"], "Preview those asked for in the console, then the unvetted.")
