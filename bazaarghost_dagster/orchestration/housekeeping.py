"""The duties that come round too often to be runs.

Under `bazaarghost up` the code server keeps house. Under a bare `dagster dev`, a sensor starts a long run that does.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import dagster as dg

from bazaarghost_dagster.base.duties import repeating
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.events import report_actions
from bazaarghost_dagster.orchestration.reaping import reap
from bazaarghost_dagster.orchestration.run_health import review_runs
from bazaarghost_dagster.pipeline.catalog.live import poll_and_note
from bazaarghost_dagster.pipeline.health.figures import keep_figures
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT
from bazaarghost_dagster.pipeline.notifying.delivery import forget_old_news
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.pipeline.publishing.withdrawing import withdraw_without_lake
from bazaarghost_dagster.pipeline.scanning.outages import try_platforms_again
from bazaarghost_dagster.pipeline.scanning.runners.selection import clear_orphans
from bazaarghost_dagster.pipeline.scanning.undecodable import resume_for_newer_worker
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.pipeline.upkeep.daily_backups import watch_backups
from bazaarghost_dagster.stores import Stores, hides, open_stores
from bazaarghost_dagster.stores.control import incidents, key_values, unpublished

_LOCK = "housekeeping"
_SENSOR_SILENCE_SECONDS = 60


@contextmanager
def housekeeping(home: Home, instance: dg.DagsterInstance) -> Iterator[None]:
    """The duties go on until the block ends."""
    with home.lock(_LOCK, shared=True), repeating(*duties(home, instance)):
        yield


def duties(home: Home, instance: dg.DagsterInstance) -> list[tuple[int, Callable[[], None]]]:
    """Each with the seconds between its calls."""

    def with_stores(duty: Callable[[Stores], object]) -> None:
        with open_stores(home, keep=True) as stores:
            duty(stores)

    return [
        # Followers wait while a dead live run goes unnoticed.
        (10, partial(with_stores, partial(reap, instance=instance))),
        (15, partial(with_stores, lambda stores: report_actions(stores.control, instance))),
        (15, partial(with_stores, withdraw_if_stuck)),
        (30, partial(with_stores, partial(review, instance=instance))),
        (30, partial(clear_orphans, home)),
        (30, partial(with_stores, lambda stores: keep_figures(home, stores.control))),
        (100, partial(with_stores, drain_reports)),
        (home.settings(SchedulingSettings).live_poll_seconds, partial(with_stores, poll_and_note)),
        (300, partial(with_stores, watch_backups)),
        (300, partial(with_stores, lambda stores: hides.reconcile(home, stores.control))),
    ]


def is_house_kept(home: Home) -> bool:
    try:
        with home.lock(_LOCK, wait=False):
            return False
    except BlockingIOError:
        return True


def are_sensors_running(instance: dg.DagsterInstance) -> bool:
    ticks = [getattr(state.instigator_data, "last_tick_timestamp", None) for state in instance.all_instigator_state()]
    return time.time() - max(filter(None, ticks), default=0) < _SENSOR_SILENCE_SECONDS


def review(stores: Stores, instance: dg.DagsterInstance) -> None:
    """Note whether the daemon lives and which jobs keep failing, and take up work again after outages."""
    if are_sensors_running(instance):
        key_values.note(stores.control, DAEMON_HEARTBEAT)
    review_runs(stores.control, instance)
    resume_for_newer_worker(stores.control)
    try_platforms_again(stores.control)
    forget_old_news(stores)


def withdraw_if_stuck(stores: Stores) -> None:
    """While the lake is damaged nothing can be published, but hides and removals must still leave search."""
    is_damaged = incidents.LAKE_DAMAGED in incidents.open_keys(stores.control)
    if is_damaged and any(change.urgent for change in unpublished.changes(stores.control)):
        withdraw_without_lake(stores)
