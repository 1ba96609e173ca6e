import dagster as dg

from bazaarghost_dagster.orchestration import jobs

scan_job = dg.define_asset_job(jobs.SCAN, ["detections"], description="Scan a range of chunks with one worker.")
