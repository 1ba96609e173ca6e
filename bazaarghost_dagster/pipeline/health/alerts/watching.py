"""One round of looking for trouble and sending the alerts."""

import logging
from contextlib import AbstractContextManager, suppress
from functools import partial

import psycopg

from bazaarghost_dagster.base.duties import repeating
from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.health.alerts.conditions import evaluate
from bazaarghost_dagster.pipeline.health.alerts.delivery import deliver, report_postgres
from bazaarghost_dagster.pipeline.health.disk import disk_shortage
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.platforms.messaging import NotDelivered
from bazaarghost_dagster.stores.control import symptoms
from bazaarghost_dagster.stores.control.database import open_control

log = logging.getLogger(__name__)


def alerting(home: Home) -> AbstractContextManager[None]:
    """Watch until the block ends. The supervisor does, so that any of its programs may hang and be noticed."""
    return repeating((30, partial(watch, home)))


def watch(home: Home) -> None:
    """It returns at once if another call is under way, and logs what goes wrong."""
    try:
        with suppress(BlockingIOError), home.lock("alerts", wait=False):
            _watch(home)
    except (GhostError, OSError) as error:
        log.warning("Alerts are held up. %s", error)


def _watch(home: Home) -> None:
    settings, problem = home.settings(OpsSettings), None
    try:
        with open_control(home) as control:
            # This writes first: a read-only database could not mark alerts as sent, and they would repeat.
            with control.transaction():
                symptoms.limit_statements(control)
                evaluate(home, control)
            deliver(control, settings)
    except NotDelivered as error:
        log.warning("Alerts are held up. %s", error)
    except (GhostError, OSError, psycopg.Error) as error:
        problem = " ".join(filter(None, [str(error).partition("\n")[0], disk_shortage(home)]))
    report_postgres(home, problem, settings)
