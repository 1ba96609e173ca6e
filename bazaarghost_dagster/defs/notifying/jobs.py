from bazaarghost_dagster.defs.conventions import asset_job
from bazaarghost_dagster.orchestration import jobs

notify_job = asset_job(jobs.NOTIFY, ["notifications"], "Tell followers of their new matchups.")
