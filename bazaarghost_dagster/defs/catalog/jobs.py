import dagster as dg
from pydantic import Field

from bazaarghost_dagster.defs.conventions import asset_job, op_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.partitions import register_chunks
from bazaarghost_dagster.pipeline.catalog.added import add_video
from bazaarghost_dagster.pipeline.catalog.requested import add_requested

CATALOGING = ["vods", "segments", "chunks"]


class Video(dg.Config):
    source: str = Field(description="A Twitch, YouTube or HLS URL, a Twitch VOD id, or a file's path.")
    start: int = Field(default=0, description="The first second to plan.")
    end: int | None = Field(default=None, description="The second at which to stop. Default: the end.")


@dg.op(out=dg.Out(dg.Nothing))
def catalog_video(context: dg.OpExecutionContext, config: Video, stores: StoresParam) -> None:
    """Add one video, which goes to the front of the backlog."""
    added = add_video(stores, config.source, config.start, config.end)
    register_chunks(context.instance, [str(key) for key in added.new_chunks])
    report_cataloged(context, {"vod_id": added.vod.vod_id, "new_chunks": len(added.new_chunks)})


@dg.op(out=dg.Out(dg.Nothing))
def catalog_requested(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Add the videos asked for in the console, and what those that are still recording have gained."""
    if new_chunks := [str(key) for added in add_requested(stores) for key in added.new_chunks]:
        register_chunks(context.instance, new_chunks)
        report_cataloged(context, {"new_chunks": len(new_chunks)})


def report_cataloged(context: dg.OpExecutionContext, metadata: dict[str, str | int]) -> None:
    for asset in CATALOGING:
        context.log_event(dg.AssetMaterialization(asset, f"By the {context.job_name} job.", metadata))


discover_job = asset_job(jobs.DISCOVER, ["streamers"], "Find who streams the game.")
catalog_job = asset_job(jobs.CATALOG, CATALOGING, "Plan the vetted streamers' new VODs.")
add_video_job = op_job(jobs.ADD_VIDEO, catalog_video)
add_requested_job = op_job(jobs.ADD_REQUESTED, catalog_requested)
