from bazaarghost_dagster.defs.upkeep.jobs import cap_archive, tidy_history, tidy_lake
from bazaarghost_dagster.orchestration.schedules import paced_schedule

cap_archive_schedule = paced_schedule(cap_archive, "13 3 * * *")
tidy_lake_schedule = paced_schedule(tidy_lake, "13 4 * * *")
tidy_history_schedule = paced_schedule(tidy_history, "53 * * * *")
