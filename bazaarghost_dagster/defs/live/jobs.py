import time
from contextlib import closing

import dagster as dg

from bazaarghost_dagster.base.worker import WorkerLog
from bazaarghost_dagster.defs.conventions import asset_job, op_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.events import scan_metadata
from bazaarghost_dagster.orchestration.partitions import register_chunks
from bazaarghost_dagster.pipeline.live.errands import Wrote
from bazaarghost_dagster.pipeline.live.following import follow_live
from bazaarghost_dagster.pipeline.scanning.recording import Outcome

# The assets change many times a minute, and Dagster keeps every event.
_REPORT_EVERY_SECONDS = 300


@op_job(jobs.FOLLOW)
def follow(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Follow every live channel, and publish and tell of each fight as soon as it is decided."""
    next_report: dict[Wrote, float] = {}
    with closing(follow_live(stores, context.run.run_id)) as events:
        for event in events:
            if isinstance(event, WorkerLog):
                context.log.log(event.level_number, event.message)
            elif isinstance(event, Outcome):
                _report_chunk(context, stores, event)
            elif time.monotonic() >= next_report.get(event, 0):
                next_report[event] = time.monotonic() + _REPORT_EVERY_SECONDS
                for asset in event.assets:
                    context.log_event(dg.AssetMaterialization(asset, "By the live run."))


def _report_chunk(context: dg.OpExecutionContext, stores: StoresParam, outcome: Outcome) -> None:
    if outcome.scan:
        register_chunks(context.instance, [outcome.chunk_key])
        metadata = scan_metadata(stores.control, outcome)
        context.log_event(dg.AssetMaterialization("detections", partition=outcome.chunk_key, metadata=metadata))
    else:
        context.log.warning(f"{outcome.chunk_key}: {outcome.problem}")


subscribe_job = asset_job(jobs.SUBSCRIBE, ["subscriptions"], "Match the EventSub subscriptions to the vetted list.")
poll_job = asset_job(jobs.POLL, ["live_streams"], "Ask Twitch who is live.")
