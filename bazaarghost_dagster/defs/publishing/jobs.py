import dagster as dg

from bazaarghost_dagster.defs.conventions import asset_job
from bazaarghost_dagster.orchestration import jobs

_MODELS_AND_SEARCH = dg.AssetSelection.groups("staging", "marts", "publishing")
_WITH_AVAILABILITY = _MODELS_AND_SEARCH | dg.AssetSelection.assets("availability")

publish_job = asset_job(
    jobs.PUBLISH,
    _WITH_AVAILABILITY,
    "Check the videos with new results, and publish what changed.",
    config=jobs.publish_config("requested"),
)
sweep_job = asset_job(
    jobs.SWEEP,
    _WITH_AVAILABILITY,
    "Check the videos that are due, and publish what changed.",
    config=jobs.publish_config("due"),
)
republish_job = asset_job(
    jobs.REPUBLISH, _MODELS_AND_SEARCH, "Test the whole lake, compare it with the search database, and mend it."
)
