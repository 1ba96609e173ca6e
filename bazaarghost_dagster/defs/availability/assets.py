from collections.abc import Iterator
from dataclasses import asdict
from typing import Literal

import dagster as dg
from pydantic import Field

from bazaarghost_dagster.defs.conventions import HOURLY, Materialized
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.pipeline.availability.sweep import sweep

_PLAUSIBLE = dg.AssetCheckSpec("sweep_is_plausible", asset="availability", description="Few videos vanish at once.")
_ANSWERED = dg.AssetCheckSpec("platforms_answer", asset="availability", description="Some check got an answer.")


class Sweeping(dg.Config):
    reach: Literal["requested", "due", "all"] = Field(default="due", description="Which videos to check.")
    force: bool = Field(default=False, description="Believe the answers however many videos they hide.")


@dg.asset(
    deps=["streamers", "vods"],
    group_name="availability",
    kinds={"twitch", "deltalake"},
    check_specs=[_PLAUSIBLE, _ANSWERED],
    freshness_policy=HOURLY,
)
def availability(config: Sweeping, stores: StoresParam) -> Iterator[Materialized]:
    """One row per check of a video: available, unknown or unavailable. The history is kept."""
    outcome = sweep(stores, config.reach, force=config.force)
    plausible = dg.AssetCheckResult(check_name=_PLAUSIBLE.name, passed=not outcome.stopped, description=outcome.stopped)
    answered = dg.AssetCheckResult(check_name=_ANSWERED.name, passed=not 0 < outcome.checked == outcome.unanswered)
    yield dg.MaterializeResult(metadata=asdict(outcome), check_results=[plausible, answered])
