from bazaarghost_dagster.defs.conventions import schedule
from bazaarghost_dagster.defs.upkeep import jobs

back_up_schedule = schedule(jobs.write_backup, "43 2 * * *")
cap_archive_schedule = schedule(jobs.prune_archive, "13 3 * * *")
tidy_lake_schedule = schedule(jobs.merge_and_vacuum, "13 4 * * *")
tidy_history_schedule = schedule(jobs.trim_history, "58 */3 * * *")
