import dagster as dg

from bazaarghost_dagster.orchestration.resources import StoresParam
from bazaarghost_dagster.pipeline.catalog.live import poll
from bazaarghost_dagster.pipeline.catalog.subscriptions import reconcile_subscriptions


@dg.asset(deps=["streamers"], group_name="live", kinds={"twitch"})
def subscriptions(stores: StoresParam) -> dg.MaterializeResult[None]:
    """Three EventSub subscriptions per vetted streamer: online, offline and channel update."""
    outcome = reconcile_subscriptions(stores)
    if outcome is None:
        return dg.MaterializeResult(metadata={"skipped": "No callback or secret is set, so polling works alone."})
    return dg.MaterializeResult(
        metadata={"created": outcome.created, "deleted": outcome.deleted, "failed": dict(outcome.failed)}
    )


@dg.asset(deps=["streamers"], group_name="live", kinds={"twitch", "postgres"})
def live_streams(stores: StoresParam) -> dg.MaterializeResult[None]:
    """Which vetted streamers are live. It stands in for events that were lost or cannot be received."""
    return dg.MaterializeResult(metadata={"live": poll(stores)})
