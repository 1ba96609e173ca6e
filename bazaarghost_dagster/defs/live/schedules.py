from bazaarghost_dagster.defs.conventions import schedule
from bazaarghost_dagster.defs.live.jobs import subscribe_job

subscribe_schedule = schedule(subscribe_job, "23 * * * *")
