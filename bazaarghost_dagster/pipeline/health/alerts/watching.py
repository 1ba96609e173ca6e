"""One round of evaluating and delivering."""

import logging
from contextlib import suppress
from datetime import timedelta

import psycopg

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.health.alerts.conditions import LAST_WATCH, evaluate
from bazaarghost_dagster.pipeline.health.alerts.delivery import deliver
from bazaarghost_dagster.pipeline.health.alerts.outage import report_postgres
from bazaarghost_dagster.pipeline.health.alerts.webhook import Webhook, WebhookFailed
from bazaarghost_dagster.pipeline.health.disk import disk_shortage
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import open_control

log = logging.getLogger(__name__)
_UNWATCHED_SECONDS = 40


def note_daemon_alive(stores: Stores) -> None:
    """The daemon also sends the alerts where `up` is not there to."""
    key_values.note(stores.control, DAEMON_HEARTBEAT)
    if key_values.age(stores.control, LAST_WATCH) > _UNWATCHED_SECONDS:
        watch(stores.home)


def watch(home: Home) -> None:
    """Call it about every half minute. It returns at once if another call is under way, and logs what goes wrong."""
    try:
        with suppress(BlockingIOError), home.lock("alerts", wait=False):
            _watch(home)
    except (GhostError, OSError) as error:
        log.warning("Alerts are held up. %s", error)


def _watch(home: Home) -> None:
    settings = home.settings(OpsSettings)
    webhook = Webhook(settings.alert_webhook_url) if settings.alert_webhook_url else None
    calm = timedelta(seconds=settings.alert_calm_seconds)
    problem = None
    try:
        with open_control(home) as control:
            # This writes before anything is sent: a database that takes no writes could not remember what was.
            with control.transaction():
                control.execute("set local statement_timeout = '20s'")
                evaluate(home, control)
            deliver(control, webhook, calm)
    except WebhookFailed as error:
        log.warning("Alerts are held up. %s", error)
    except (GhostError, OSError, psycopg.Error) as error:
        problem = " ".join(filter(None, [str(error).partition("\n")[0], disk_shortage(home)]))
    report_postgres(home, problem, webhook, calm)
