"""Send the alerts that are due. Each is marked only once it is sent, so an outage of the webhook loses nothing."""

import os
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import TypeAdapter, ValidationError

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.health.alerts.episodes import Episode, episodes_of
from bazaarghost_dagster.pipeline.health.alerts.webhook import send
from bazaarghost_dagster.pipeline.health.kinds import ALERTS_UNDELIVERED, POSTGRES_UNREACHABLE
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.platforms.messaging import NotDelivered
from bazaarghost_dagster.stores.control import incidents, key_values, symptoms
from bazaarghost_dagster.stores.control.incidents import Incident
from bazaarghost_dagster.stores.postgres.connection import Connection

_MESSAGES_AT_A_TIME = 4  # Discord allows about five in two seconds
_OUTAGE_FILE_BYTES = 4096
_OUTAGE_MESSAGE_CHARACTERS = 600
_OUTAGE: TypeAdapter[Incident | None] = TypeAdapter(Incident | None)


def deliver(control: Connection, settings: OpsSettings) -> None:
    """Stops at the first failure, which keeps the messages in order."""
    url, now, sent = settings.alert_webhook_url, symptoms.now(control), 0
    try:
        for episode in episodes_of(incidents.not_fully_sent(control), settings.calm):
            if sent >= _MESSAGES_AT_A_TIME:
                break
            is_announced = episode.is_announced
            if url and episode.deserves_announcing(now):
                send(url, episode.opening())
                incidents.mark_sent(control, episode.incidents, "opening")
                is_announced, sent = True, sent + 1
            if episode.is_over(now, settings.calm):
                if url and is_announced:
                    send(url, episode.recovery())
                    sent += 1
                # Marked even if nothing was sent, so that a webhook set later does not get old news.
                incidents.mark_sent(control, episode.incidents, "closing")
    except NotDelivered as error:
        key_values.note(control, ALERTS_UNDELIVERED, str(error))
        raise
    key_values.forget(control, ALERTS_UNDELIVERED)


def report_postgres(home: Home, problem: str | None, settings: OpsSettings) -> None:
    """Postgres cannot store its own outage, so that incident is kept in a file. No `problem` means that it answers."""
    url, now, outage = settings.alert_webhook_url, datetime.now(UTC), None
    # A full disk is a likely cause, so the file always has its full size and is rewritten in place.
    with os.fdopen(os.open(home.folder(".") / "outage.json", os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        with suppress(ValidationError):
            outage = _OUTAGE.validate_json(file.read())
        if problem is not None:
            outage = outage or Incident(0, POSTGRES_UNREACHABLE, "", now, None, is_announced=False)
            outage = replace(outage, message=problem[:_OUTAGE_MESSAGE_CHARACTERS], closed_at=None)
        elif outage:
            outage = replace(outage, closed_at=outage.closed_at or now)
        try:
            if outage and url and Episode([outage]).deserves_announcing(now):
                send(url, Episode([outage]).opening())
                outage = replace(outage, is_announced=True)
            if outage and outage.closed_at and not outage.is_announced:
                outage = None
            if outage and Episode([outage]).is_over(now, settings.calm):
                if url:
                    send(url, Episode([outage]).recovery())
                outage = None
        finally:
            os.pwrite(file.fileno(), _OUTAGE.dump_json(outage).ljust(_OUTAGE_FILE_BYTES), 0)
