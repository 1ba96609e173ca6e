"""Take up work again after the machine's clock has been put back. Call it while the daemon is stopped."""

from datetime import UTC, datetime

import dagster as dg

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores.control import clock
from bazaarghost_dagster.stores.control.database import open_control


def mend_future_times(home: Home) -> None:
    """A home on a steady clock is left as it is."""
    now = datetime.now(UTC)
    with open_instance(home) as instance, open_control(home) as control:
        _rewind_sensors_and_schedules(instance, now.timestamp())
        clock.rewind_dagster_history(control, now)
        if clock.has_future_facts(control):
            clock.end_waits(control, home.settings(SchedulingSettings).lease_seconds)


def _rewind_sensors_and_schedules(instance: dg.DagsterInstance, now: float) -> None:
    """Each waits until after its last turn. Cursors, and whether it is switched on, are kept."""
    for state in instance.all_instigator_state():
        if data := state.instigator_data:
            times = {name: value for name, value in data._asdict().items() if name.endswith("_timestamp")}
            if future := [name for name, value in times.items() if value and value > now]:
                instance.update_instigator_state(state.with_data(data._replace(**dict.fromkeys(future, now))))  # type: ignore[arg-type]
