"""How the operator steers the backlog: its pause, and each streamer's priority, age limit and title filter."""

from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

MOST_PRIORITY, MOST_DAYS = 1_000, 36_500
_PAUSED, _STEERED = "backlog_paused", "backlog_steered"
_DEFAULT_MAX_AGE = "default_max_age_days"  # the view `control.age_limits` reads it


@dataclass(frozen=True)
class Steering:
    priority: int
    max_age_days: int | None  # None for the default, and 0 for no limit
    title_filter: str | None  # None for the default


def is_paused(control: Connection) -> bool:
    return bool(key_values.recall(control, _PAUSED))


def set_paused(control: Connection, paused: bool) -> None:
    key_values.note(control, _PAUSED, paused)
    key_values.note(control, _STEERED)


def seconds_since_steered(control: Connection) -> float:
    return key_values.age(control, _STEERED)


def default_max_age(control: Connection) -> int:
    return int(key_values.recall(control, _DEFAULT_MAX_AGE) or 0)


def set_default_max_age(control: Connection, days: int) -> None:
    key_values.note(control, _DEFAULT_MAX_AGE, days)
    _end_exemptions(control, None)
    key_values.note(control, _STEERED)


def of(control: Connection, streamer_id: str) -> Steering:
    return records(control, Steering, "select * from control.streamers where streamer_id = %s", [streamer_id])[0]


def steer(control: Connection, streamer_id: str, wanted: Steering) -> None:
    """Another title filter calls for a full listing."""
    query = """
        update control.streamers
        set priority = %(priority)s, max_age_days = %(max_age_days)s, title_filter = %(title_filter)s,
            refreshed_at = case when title_filter is not distinct from %(title_filter)s then refreshed_at end
        where streamer_id = %(id)s
    """
    if wanted.max_age_days != of(control, streamer_id).max_age_days:
        _end_exemptions(control, streamer_id)
    control.execute(query, {**vars(wanted), "id": streamer_id})
    key_values.note(control, _STEERED)


def oldest_wanted(control: Connection, streamer_id: str) -> datetime | None:
    query = "select oldest_at from control.age_limits where streamer_id = %s"
    oldest_at: datetime | None = scalar(control, query, [streamer_id])
    return oldest_at


def _end_exemptions(control: Connection, streamer_id: str | None) -> None:
    """A new age limit holds for what was queued before it too."""
    query = """
        update control.chunks set queued_at = null from control.vods
        where vods.vod_id = chunks.vod_id and streamer_id = coalesce(%s, streamer_id)
            and state = 'pending' and queued_at is not null
    """
    control.execute(query, [streamer_id])
