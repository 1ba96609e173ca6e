from bazaarghost_dagster.defs.catalog.jobs import CATALOGING
from bazaarghost_dagster.defs.conventions import asset_job
from bazaarghost_dagster.orchestration import jobs

subscribe_job = asset_job(jobs.SUBSCRIBE, ["subscriptions"], "Match the EventSub subscriptions to the vetted list.")
poll_job = asset_job(jobs.POLL, ["live_streams"], "Ask Twitch who is live.")
look_job = asset_job(jobs.LOOK, ["live_streams", *CATALOGING], "Plan the windows that live channels have recorded.")
