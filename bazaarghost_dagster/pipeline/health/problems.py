"""What is wrong now: the open incidents, a daemon that has stopped, and alerts that do not get through."""

from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.pipeline.health.kinds import ALERTS_UNDELIVERED, DAEMON_SILENT, kind_of
from bazaarghost_dagster.stores.control import incidents, key_values, symptoms
from bazaarghost_dagster.stores.postgres.connection import Connection

DAEMON_HEARTBEAT = "daemon_heartbeat"
DAEMON_SILENCE_SECONDS = 240


@dataclass(frozen=True)
class Problem:
    key: str
    title: str
    message: str
    advice: str
    since: datetime | None


def current_problems(control: Connection) -> list[Problem]:
    found: dict[str, tuple[str, datetime | None]]
    found = {each.key: (each.message, each.opened_at) for each in incidents.still_open(control)}
    if key_values.age(control, DAEMON_HEARTBEAT) > DAEMON_SILENCE_SECONDS:
        seen_at = symptoms.noted_at(control, DAEMON_HEARTBEAT)
        found.setdefault(DAEMON_SILENT, ("Nothing is cataloged, scanned or published.", seen_at))
    if failure := key_values.recall(control, ALERTS_UNDELIVERED):
        found[ALERTS_UNDELIVERED] = (failure, None)
    return [Problem(key, kind_of(key).title, text, kind_of(key).advice, since) for key, (text, since) in found.items()]
