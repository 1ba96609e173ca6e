import dagster as dg

from bazaarghost_dagster.defs.conventions import asset_job
from bazaarghost_dagster.orchestration import jobs

measure_job = asset_job(
    jobs.MEASURE,
    dg.AssetSelection.groups("accuracy"),
    "Measure how many of the clock's fights were found, and alert when that falls.",
)
