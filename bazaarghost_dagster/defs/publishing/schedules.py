from bazaarghost_dagster.defs.conventions import schedule
from bazaarghost_dagster.defs.publishing.jobs import republish_job, sweep_job

sweep_schedule = schedule(sweep_job, "33 * * * *")
republish_schedule = schedule(republish_job, "43 4 * * *")
