"""The one incident that Postgres cannot hold: its own absence. It is kept in a file under the home."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import BinaryIO

from pydantic import TypeAdapter, ValidationError

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.health.alerts.episodes import Episode, Incident
from bazaarghost_dagster.pipeline.health.alerts.webhook import Webhook
from bazaarghost_dagster.pipeline.health.kinds import POSTGRES_UNREACHABLE

# A full disk is a likely cause, so the file gets its space beforehand and is rewritten in place.
_FILE_BYTES = 4096
_MESSAGE_CHARACTERS = 600
_FORM: TypeAdapter[Incident | None] = TypeAdapter(Incident | None)


def report_postgres(home: Home, problem: str | None, webhook: Webhook | None, calm: timedelta) -> None:
    """`problem` is None while Postgres answers."""
    now = datetime.now(UTC)
    with _opened(home) as file:
        incident = _updated(_read(file), problem, now)
        _write(file, incident)
        if incident is None:
            return
        if webhook and Episode([incident]).deserves_announcing(now):
            webhook.send(Episode([incident]).opening())
            incident = replace(incident, is_announced=True)
            _write(file, incident)
        if incident.closed_at and not incident.is_announced:
            _write(file, None)
        elif Episode([incident]).is_over(now, calm):
            if webhook:
                webhook.send(Episode([incident]).recovery())
            _write(file, None)


def _updated(incident: Incident | None, problem: str | None, now: datetime) -> Incident | None:
    if problem is None:
        return incident and replace(incident, closed_at=incident.closed_at or now)
    incident = incident or Incident(0, POSTGRES_UNREACHABLE, "", now, None, is_announced=False)
    return replace(incident, message=problem[:_MESSAGE_CHARACTERS], closed_at=None)


@contextmanager
def _opened(home: Home) -> Iterator[BinaryIO]:
    with os.fdopen(os.open(home.folder(".") / "outage.json", os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        yield file


def _read(file: BinaryIO) -> Incident | None:
    try:
        return _FORM.validate_json(file.read())
    except ValidationError:
        return None


def _write(file: BinaryIO, incident: Incident | None) -> None:
    os.pwrite(file.fileno(), _FORM.dump_json(incident).ljust(_FILE_BYTES), 0)
