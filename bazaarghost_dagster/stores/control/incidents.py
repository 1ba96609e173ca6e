"""Conditions that the operator should hear of: each is open at most once at a time."""

from datetime import timedelta

from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.postgres.connection import Connection

TWITCH_AUTH = "twitch_auth"
SUBSCRIPTION_REVOKED = "subscription_revoked"
LOOKUPS_FAILING = "lookups_failing"
SWEEP_STOPPED = "sweep_stopped"
DATABASE_NEAR_CAP = "database_near_cap"
PUBLISHING_FAILED = "publishing_failed"
WORKER_UNUSABLE = "worker_unusable"
UNDECODABLE = "undecodable"
TEST_FAILED = "test_failed"
CHECKS_UNANSWERED = "checks_unanswered"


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


def open_keys(control: Connection) -> list[str]:
    return column(control, "select key from control.incidents where closed_at is null")


def trim(control: Connection, age: timedelta) -> int:
    return control.execute("delete from control.incidents where closed_at < now() - %s", [age]).rowcount
