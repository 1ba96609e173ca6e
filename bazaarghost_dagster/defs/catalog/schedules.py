from bazaarghost_dagster.defs.catalog.jobs import catalog_job, discover_job
from bazaarghost_dagster.orchestration.schedules import paced_schedule

discover_schedule = paced_schedule(discover_job, "3 * * * *", needs_twitch=True)
# Each run lists only the streamers whose daily turn has come, and retries what failed.
catalog_schedule = paced_schedule(catalog_job, "13 * * * *", needs_twitch=True)
