import dagster as dg

from bazaarghost_dagster.defs.catalog.jobs import CATALOGING
from bazaarghost_dagster.orchestration import jobs

subscribe_job = dg.define_asset_job(
    jobs.SUBSCRIBE, ["subscriptions"], description="Match the EventSub subscriptions to the vetted list."
)
poll_job = dg.define_asset_job(jobs.POLL, ["live_streams"], description="Ask Twitch who is live.")
look_job = dg.define_asset_job(jobs.LOOK, CATALOGING, description="Plan the windows that live channels have recorded.")
