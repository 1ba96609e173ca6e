from dataclasses import asdict

import dagster as dg

from bazaarghost_dagster.defs.conventions import HOURLY, Materialized
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.pipeline.catalog.live import poll_streams
from bazaarghost_dagster.pipeline.catalog.subscriptions import reconcile_subscriptions


@dg.asset(deps=["streamers"], group_name="catalog", kinds={"twitch"}, freshness_policy=HOURLY)
def subscriptions(stores: StoresParam) -> Materialized:
    """Three EventSub subscriptions per vetted streamer: online, offline and channel update."""
    if (outcome := reconcile_subscriptions(stores)) is None:
        return dg.MaterializeResult(metadata={"skipped": "No callback or secret is set, so polling works alone."})
    return dg.MaterializeResult(metadata={key: asdict(outcome)[key] for key in ("created", "deleted", "failed")})


@dg.asset(deps=["streamers"], group_name="catalog", kinds={"twitch", "postgres"})
def live_streams(stores: StoresParam) -> Materialized:
    """Each vetted streamer's running stream and its game. Asked after each event, and polled in case one is lost."""
    return dg.MaterializeResult(metadata={"live": poll_streams(stores)})
