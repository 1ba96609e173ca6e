from bazaarghost_dagster.defs.live.jobs import subscribe_job
from bazaarghost_dagster.orchestration.schedules import paced_schedule

subscribe_schedule = paced_schedule(subscribe_job, "23 * * * *", needs_twitch=True)
