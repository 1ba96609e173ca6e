from bazaarghost_dagster.defs.catalog.jobs import catalog_job, discover_job
from bazaarghost_dagster.defs.conventions import schedule

discover_schedule = schedule(discover_job, "3 * * * *")
# Each run lists only the streamers whose daily turn has come, and retries what failed.
catalog_schedule = schedule(catalog_job, "0 * * * *")
