"""Take up work again after the machine's clock has been put back."""

from datetime import UTC, datetime
from typing import Any

import dagster as dg

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores.control import clock
from bazaarghost_dagster.stores.control.database import open_control


def mend_future_times(home: Home) -> None:
    """A home on a steady clock is left as it is."""
    with open_instance(home) as instance, open_control(home) as control:
        now, states = datetime.now(UTC), instance.all_instigator_state()
        # A daemon that is running meanwhile writes times a moment ahead, and those must be left alone.
        if any(_times_after(state, now.timestamp() + clock.STEP_SECONDS) for state in states):
            clock.rewind_dagster_history(control, now)
            for state in states:
                _rewind(instance, state, now.timestamp())
        if clock.has_future_facts(control):
            clock.end_waits(control, home.settings(SchedulingSettings).lease_seconds)


def _times_after(state: Any, moment: float) -> list[str]:
    fields = state.instigator_data._asdict() if state.instigator_data else {}
    return [name for name, value in fields.items() if name.endswith("_timestamp") and value and value > moment]


def _rewind(instance: dg.DagsterInstance, state: Any, now: float) -> None:
    """A sensor or a schedule waits until after its last turn. Its cursor, and whether it is switched on, are kept."""
    if future := _times_after(state, now):
        instance.update_instigator_state(state.with_data(state.instigator_data._replace(**dict.fromkeys(future, now))))
