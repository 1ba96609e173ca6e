"""The duties that come round too often to be runs. Each has a thread, so that one which hangs holds up no other.

`bazaarghost up` keeps house itself. Under a bare `dagster dev`, a sensor starts a long run that does.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import dagster as dg

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.events import report_actions
from bazaarghost_dagster.orchestration.reaping import reap
from bazaarghost_dagster.orchestration.run_health import review_runs
from bazaarghost_dagster.pipeline.catalog.live import poll_if_due
from bazaarghost_dagster.pipeline.health.alerts.watching import watch
from bazaarghost_dagster.pipeline.health.figures import keep_figures
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT
from bazaarghost_dagster.pipeline.notifying.delivery import forget_old_news
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.pipeline.publishing.withdrawing import withdraw_without_lake
from bazaarghost_dagster.pipeline.scanning.outages import try_platforms_again
from bazaarghost_dagster.pipeline.scanning.runners.selection import clear_orphans
from bazaarghost_dagster.pipeline.scanning.undecodable import resume_for_newer_worker
from bazaarghost_dagster.pipeline.upkeep.daily_backups import watch_backups
from bazaarghost_dagster.stores import Stores, hides, open_stores
from bazaarghost_dagster.stores.control import incidents, key_values, unpublished

log = logging.getLogger(__name__)
_LOCK = "housekeeping"
_SENSOR_SILENCE_SECONDS = 60


@contextmanager
def housekeeping(home: Home, instance: dg.DagsterInstance) -> Iterator[None]:
    """The duties go on until the block ends."""

    def with_stores(duty: Callable[[Stores], object]) -> None:
        with open_stores(home, keep=True) as stores:
            duty(stores)

    duties: list[tuple[int, Callable[[], None]]] = [
        # Followers wait while a dead live run goes unnoticed.
        (5, partial(with_stores, partial(reap, instance=instance))),
        (10, partial(with_stores, lambda stores: report_actions(stores.control, instance))),
        (10, partial(with_stores, poll_if_due)),
        (15, partial(with_stores, withdraw_if_stuck)),
        (20, partial(with_stores, partial(review, instance=instance))),
        (30, partial(watch, home)),
        (30, partial(clear_orphans, home)),
        (30, partial(with_stores, lambda stores: keep_figures(home, stores.control))),
        (100, partial(with_stores, drain_reports)),
        (300, partial(with_stores, watch_backups)),
        (300, partial(with_stores, lambda stores: hides.reconcile(home, stores.control))),
    ]
    ended = threading.Event()
    with home.lock(_LOCK, shared=True):
        for seconds, duty in duties:
            threading.Thread(target=_repeat, args=(duty, seconds, ended), daemon=True).start()
        try:
            yield
        finally:
            ended.set()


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


def _repeat(duty: Callable[[], None], seconds: int, ended: threading.Event) -> None:
    """Whatever goes wrong, it is tried again. An outage is logged once."""
    problem = None
    while not ended.is_set():
        try:
            duty()
            problem = None
        except Exception as error:
            if problem != (problem := f"{type(error).__name__}: {error}".partition("\n")[0]) and not ended.is_set():
                log.warning("Housekeeping is held up. %s", problem)
        ended.wait(seconds)
