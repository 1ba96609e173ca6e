import dagster as dg

from bazaarghost_dagster.orchestration import jobs

_MODELS_AND_SEARCH = dg.AssetSelection.groups("staging", "marts") | dg.AssetSelection.assets("published")
_WITH_AVAILABILITY = _MODELS_AND_SEARCH | dg.AssetSelection.assets("availability")

publish_job = dg.define_asset_job(
    jobs.PUBLISH,
    _WITH_AVAILABILITY,
    config=jobs.publish_config("requested"),
    description="Check the videos with new results, and publish what changed.",
)
sweep_job = dg.define_asset_job(
    jobs.SWEEP,
    _WITH_AVAILABILITY,
    config=jobs.publish_config("due"),
    description="Check the videos that are due, and publish what changed.",
)
republish_job = dg.define_asset_job(
    jobs.REPUBLISH,
    _MODELS_AND_SEARCH,
    description="Test the whole lake, compare it with the search database, and mend any difference.",
)
