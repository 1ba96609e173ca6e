from bazaarghost_dagster.defs.publishing.jobs import republish_job, sweep_job
from bazaarghost_dagster.orchestration.schedules import paced_schedule

sweep_schedule = paced_schedule(sweep_job, "33 * * * *")
republish_schedule = paced_schedule(republish_job, "43 4 * * *")
