"""Conditions that the operator should hear of: each is open at most once at a time."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from bazaarghost_dagster.stores.control.database import column, records
from bazaarghost_dagster.stores.postgres.connection import Connection

TWITCH_AUTH = "twitch_auth"
SUBSCRIPTION_REVOKED = "subscription_revoked"
LOOKUPS_FAILING = "lookups_failing"
CATALOG_FAILING = "catalog_failing"
SWEEP_STOPPED = "sweep_stopped"
DATABASE_NEAR_CAP = "database_near_cap"
PUBLISHING_FAILED = "publishing_failed"
WORKER_UNUSABLE = "worker_unusable"
UNDECODABLE = "undecodable"
TEST_FAILED = "test_failed"
CHECKS_UNANSWERED = "checks_unanswered"
LAKE_DAMAGED = "lake_damaged"
BACKUP_OLD = "backup_old"
NOTIFYING_FAILED = "notifying_failed"
SKIPPING_MISSED = "skipping_missed"
RESCAN_HELD = "rescan_held"
_SELECT = "select *, opening_sent_at is not null as is_announced from control.incidents"


@dataclass(frozen=True)
class Incident:
    incident_id: int
    key: str
    message: str
    opened_at: datetime
    closed_at: datetime | None
    is_announced: bool


def open_incident(control: Connection, key: str, message: str) -> None:
    control.execute(
        """
        insert into control.incidents (key, message) values (%s, %s)
        on conflict (key) where closed_at is null do update set message = excluded.message
        """,
        [key, message],
    )


def close_incident(control: Connection, *keys: str) -> None:
    query = "update control.incidents set closed_at = now() where key = any(%s) and closed_at is null"
    control.execute(query, [list(keys)])


def set_incident(control: Connection, key: str, message: str | None) -> None:
    """Open the incident if there is a message, else close it."""
    if message is None:
        close_incident(control, key)
    else:
        open_incident(control, key, message)


def close_after(control: Connection, kind: str, age: timedelta) -> None:
    """For a kind that is news, and not a lasting condition."""
    query = """
        update control.incidents set closed_at = now()
        where split_part(key, ':', 1) = %s and closed_at is null and opened_at < now() - %s
    """
    control.execute(query, [kind, age])


def open_keys(control: Connection) -> list[str]:
    return column(control, "select key from control.incidents where closed_at is null")


def trim(control: Connection, age: timedelta) -> int:
    return control.execute("delete from control.incidents where closed_at < now() - %s", [age]).rowcount


def still_open(control: Connection) -> list[Incident]:
    return records(control, Incident, f"{_SELECT} where closed_at is null order by opened_at")


def recently_closed(control: Connection) -> list[Incident]:
    query = f"{_SELECT} where closed_at > now() - interval '7 days' order by closed_at desc limit 5"
    return records(control, Incident, query)


def not_fully_sent(control: Connection) -> list[Incident]:
    return records(control, Incident, f"{_SELECT} where closing_sent_at is null")


def mark_sent(control: Connection, sent: list[Incident], alert: Literal["opening", "closing"]) -> None:
    query = f"update control.incidents set {alert}_sent_at = now() where incident_id = any(%s)"
    control.execute(query, [[incident.incident_id for incident in sent]])
