from dataclasses import asdict

import dagster as dg

from bazaarghost_dagster.defs.conventions import Materialized
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.pipeline.notifying.delivery import notify


@dg.asset(deps=["published"], group_name="notifying", kinds={"postgres", "discord"})
def notifications(stores: StoresParam) -> Materialized:
    """The outbox: one row per follower and new matchup, sent by Discord or Web Push."""
    return dg.MaterializeResult(metadata=asdict(notify(stores)))
