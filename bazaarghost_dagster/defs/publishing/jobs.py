import dagster as dg

from bazaarghost_dagster.defs.conventions import asset_job, op_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.pipeline.publishing.withdrawing import withdraw_without_lake

_MODELS_AND_SEARCH = dg.AssetSelection.groups("staging", "marts", "publishing")
_WITH_AVAILABILITY = _MODELS_AND_SEARCH | dg.AssetSelection.assets("availability")


@dg.op(out=dg.Out(dg.Nothing))
def withdraw(stores: StoresParam) -> None:
    """While the lake is damaged, take what is hidden or removed out of search."""
    withdraw_without_lake(stores)


withdraw_job = op_job(jobs.WITHDRAW, withdraw)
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
force_sweep_job = asset_job(
    jobs.FORCE_SWEEP,
    _WITH_AVAILABILITY,
    "Check every video, and believe the answers however many they hide.",
    config=jobs.publish_config("all", force=True),
)
republish_job = asset_job(
    jobs.REPUBLISH, _MODELS_AND_SEARCH, "Test the whole lake, compare it with the search database, and mend it."
)
