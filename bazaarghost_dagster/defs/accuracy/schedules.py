from bazaarghost_dagster.defs.accuracy.jobs import measure_job
from bazaarghost_dagster.defs.conventions import schedule

measure_schedule = schedule(measure_job, "48 * * * *")
