"""Stored times that lie in the future once the clock has been put back, and would hold work up until then.

History, such as when a decision was made, is left alone: it may be the new time that is wrong.
"""

from datetime import datetime

from psycopg import sql

from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

STEP_SECONDS = 30  # a smaller step back only pauses the daemon for as long
# When something last happened, which is never in the future on a steady clock.
_EVENTS = {
    "check_requests": ["since"],
    "follows": ["since"],
    "incidents": ["opened_at", "closed_at"],
    "previews": ["previewed_at", "failing_since"],
    "streamers": ["vetted_at", "unvetted_at", "refreshed_at", "listed_at"],
    "unpublished": ["since"],
    "vods": ["grown_at", "flagged_at"],
}
# When something is next due.
_DEADLINES = {
    "check_requests": ["retry_at"],
    "chunks": ["not_before"],
    "outbox": ["not_before"],
    "previews": ["retry_at"],
    "streamers": ["refresh_at"],
    "vods": ["window_due_at"],
    "waiting_work": ["not_before"],
}
_FUTURE_FACTS = "noted_at > clock_timestamp()"


def has_future_facts(control: Connection) -> bool:
    """A running home notes several a minute, so they show that the clock was put back since it last ran."""
    return bool(scalar(control, f"select exists (select from control.facts where {_FUTURE_FACTS})"))


def end_waits(control: Connection, lease_seconds: int) -> None:
    """Whatever waits is due now. A lease gets one term, in which a living holder renews it."""
    with control.transaction():
        # Events stay before deadlines, or a refresh that is due would count as done.
        _cap(control, _EVENTS, -1)
        _cap(control, _DEADLINES, 0)
        _cap(control, {"leases": ["expires_at"]}, lease_seconds)
        control.execute(f"update control.facts set noted_at = now() where {_FUTURE_FACTS}")
        control.execute("delete from control.facts where starts_with(key, 'notifying_paused_until:')")


def _cap(control: Connection, columns: dict[str, list[str]], seconds_from_now: int) -> None:
    query = sql.SQL("update {0} set {1} = {2} where {1} > {2}")
    latest = sql.SQL("now() + make_interval(secs => {})").format(seconds_from_now)
    for table, names in columns.items():
        for name in names:
            control.execute(query.format(sql.Identifier("control", table), sql.Identifier(name), latest))


def rewind_dagster_history(control: Connection, now: datetime) -> None:
    """Dagster has no API for this. A schedule skips turns up to its last tick, and any that a run is tagged with."""
    for query in (
        "update dagster.runs set update_timestamp = %(naive)s where update_timestamp > %(naive)s",
        "delete from dagster.job_ticks where timestamp > %(naive)s",
        "delete from dagster.run_tags where key = '.dagster/scheduled_execution_time' and value > %(text)s",
    ):
        control.execute(query, {"naive": now.replace(tzinfo=None), "text": now.isoformat()})
