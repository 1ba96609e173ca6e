import re

import dagster as dg
from pydantic import Field

from bazaarghost_dagster.base.errors import BadInput, NothingAnswered
from bazaarghost_dagster.defs.conventions import op_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.defs.scanning.assets import detections
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.backfills import start_backfill
from bazaarghost_dagster.orchestration.partitions import register_chunks
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer
from bazaarghost_dagster.pipeline.scanning.backfilling import backfill_streamers, backfill_video
from bazaarghost_dagster.pipeline.scanning.steering import parse_day
from bazaarghost_dagster.stores.control.chunks import Selection, keys_of

MAX_CHUNKS = 5_000


class Backfill(dg.Config):
    """Give a video, or a streamer and dates."""

    video: str = Field(default="", description="A Twitch, YouTube or HLS URL, or a Twitch VOD id.")
    streamer: str = Field(default="", description="A vetted streamer's login, channel URL or id.")
    since: str = Field(default="", description="Only their VODs begun on or after this day (UTC): YYYY-MM-DD.")
    until: str = Field(default="", description="Only their VODs begun on or before this day (UTC): YYYY-MM-DD.")
    rescan: bool = Field(default=True, description="Scan the chunks that are done too, replacing their results.")


@op_job(jobs.BACKFILL)
def backfill(context: dg.OpExecutionContext, config: Backfill, stores: StoresParam) -> None:
    """Plan a video, or a streamer's VODs between two dates, and start a backfill of their chunks."""
    if bool(config.video) == bool(config.streamer) or (config.video and (config.since or config.until)):
        raise BadInput("Give either a video, or a streamer with optional dates.")
    if config.streamer:
        ids = [known_streamer(stores.control, config.streamer).streamer_id]
        days = parse_day(config.since), parse_day(config.until)
        planned = backfill_streamers(stores, Selection.between(*days, streamer_ids=ids))
    else:
        planned = backfill_video(stores, config.video)
    if planned.problem:
        raise NothingAnswered(planned.problem)
    if not (keys := keys_of(planned.covered if config.rescan else planned.queued)):
        raise BadInput("There is nothing to scan: no chunk matches, or all are done and `rescan` is off.")
    if len(keys) > MAX_CHUNKS:
        raise BadInput(f"That is {len(keys):,} chunks, and a backfill takes {MAX_CHUNKS:,} at most: narrow the dates.")
    register_chunks(context.instance, keys)
    subject = planned.covered[0].vod_id if config.video else f"{planned.covered[0].login} {config.since} {config.until}"
    title = re.sub(r"[^\w -]", "", f"Backfill of {subject}").strip()
    backfill_id = start_backfill(context.instance, detections, keys, title, jobs.scan_config(rescan=config.rescan))
    context.log.info(f"Started backfill {backfill_id} of {len(keys)} chunks. Follow it under Runs.")
    context.add_output_metadata({"backfill": dg.MetadataValue.url(f"/runs/b/{backfill_id}"), "chunks": len(keys)})


scan_job = dg.define_asset_job(jobs.SCAN, ["detections"], description="Scan a range of chunks with one worker.")
