"""The operator's word on what the backlog scans, and when."""

from dataclasses import replace
from datetime import date
from typing import Any

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.stores.control import steering, streamers
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.postgres.connection import Connection


def set_paused(control: Connection, paused: bool) -> str:
    """Returns what to tell the operator."""
    told = (
        "The backlog is paused, and previews with it. Batches under way finish, and live streams go on."
        if paused
        else "The backlog goes on."
    )
    steering.set_paused(control, paused)
    announce(control, told, "chunks")
    return told


def limit_age(control: Connection, days: int | None) -> None:
    """For the streamers who have no limit of their own."""
    steering.set_default_max_age(control, days or 0)
    announce(control, f"The default age limit, in days, is now {days or 'none'}.", "chunks")


def steer(control: Connection, streamer_id: str, **changes: Any) -> steering.Steering:
    """Change some fields of their `Steering`, and return all of it."""
    wanted = replace(steering.of(control, streamer_id), **changes)
    if changes:
        steering.steer(control, streamer_id, wanted)
        announce(control, f"Streamer {streamer_id} now has {wanted}.", "streamers")
    return wanted


def unvet(control: Connection, streamer_id: str) -> None:
    streamers.unvet(control, streamer_id)
    announce(control, f"Streamer {streamer_id} was unvetted.", "streamers")


def parse_day(text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError:
        raise BadInput(f"{text[:20]!r} is not a day, which looks like 2026-03-31.") from None
