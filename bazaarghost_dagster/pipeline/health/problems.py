"""What is wrong now: the open incidents, and the two faults that may keep any from being raised or heard."""

from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.pipeline.health.kinds import ALERTS_UNDELIVERED, DAEMON_SILENT, kind_of
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import scalar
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


def daemon_seen_at(control: Connection) -> datetime | None:
    seen: datetime | None = scalar(control, "select noted_at from control.facts where key = %s", [DAEMON_HEARTBEAT])
    return seen


def current_problems(control: Connection) -> list[Problem]:
    rows = control.execute("select key, message, opened_at from ops.incidents where closed_at is null order by 3")
    found = {row["key"]: (row["message"], row["opened_at"]) for row in rows}
    if key_values.age(control, DAEMON_HEARTBEAT) > DAEMON_SILENCE_SECONDS:
        found.setdefault(DAEMON_SILENT, ("Nothing is cataloged, scanned or published.", daemon_seen_at(control)))
    if failure := key_values.recall(control, ALERTS_UNDELIVERED):
        found[ALERTS_UNDELIVERED] = (failure, None)
    return [Problem(key, kind_of(key).title, text, kind_of(key).advice, since) for key, (text, since) in found.items()]
