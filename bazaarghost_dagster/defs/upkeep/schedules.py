from bazaarghost_dagster.defs.conventions import schedule
from bazaarghost_dagster.defs.upkeep.jobs import (
    back_up_job,
    cap_archive_job,
    compact_lake_job,
    tidy_history_job,
    tidy_lake_job,
)

back_up_schedule = schedule(back_up_job, "43 2 * * *")
cap_archive_schedule = schedule(cap_archive_job, "13 3 * * *")
compact_lake_schedule = schedule(compact_lake_job, "8,23,38,53 * * * *")
tidy_lake_schedule = schedule(tidy_lake_job, "13 4 * * *")
tidy_history_schedule = schedule(tidy_history_job, "53 * * * *")
