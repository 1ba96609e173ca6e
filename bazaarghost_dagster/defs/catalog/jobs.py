import dagster as dg

from bazaarghost_dagster.orchestration import jobs

CATALOGING = ["vods", "segments", "chunks"]

discover_job = dg.define_asset_job(jobs.DISCOVER, ["streamers"], description="Find who streams the game.")
catalog_job = dg.define_asset_job(jobs.CATALOG, CATALOGING, description="Plan the vetted streamers' new VODs.")
add_video_job = dg.define_asset_job(jobs.ADD_VIDEO, CATALOGING, description="Plan one video, given as `source`.")
