"""The operator's word on what the backlog scans, and when."""

from dataclasses import replace
from datetime import date
from typing import Any

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog import clients
from bazaarghost_dagster.pipeline.catalog.vods import apply_title_filter
from bazaarghost_dagster.platforms.registry import WITH_CHANNELS, platform_of_id
from bazaarghost_dagster.stores.control import channels, steering, streamers
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.postgres.connection import Connection

_LONGEST_FILTER = 200


def set_paused(control: Connection, paused: bool) -> str:
    """Returns what to tell the operator."""
    told = (
        "The backlog is paused, and previews with it. A batch under way stops within a minute, and live streams go on."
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
    if (titles := wanted.title_filter) and (platform := platform_of_id(streamer_id)).has_chapters:
        raise BadInput(f"A {platform.service_name} channel has no title filter: its chapters tell the game.")
    if titles and not (titles.isprintable() and len(titles) <= _LONGEST_FILTER):
        raise BadInput(f"A title filter is one line of {_LONGEST_FILTER} characters at most.")
    if changes:
        steering.steer(control, streamer_id, wanted)
        apply_title_filter(control, streamer_id)
        announce(control, f"Streamer {streamer_id} now has {wanted}.", "streamers")
    return wanted


def check_now(control: Connection, streamer: streamers.StreamerState) -> str:
    """Have the daemon list their videos, without waiting for their turn. Returns what to tell the operator."""
    if not streamer.vetted_at:
        raise BadInput(f"{streamer.display_name} is not vetted, so their videos are not listed.")
    channels.call_for_listing(control, streamer.streamer_id)
    announce(control, f"The videos of streamer {streamer.streamer_id} are to be listed now.", "vods")
    platform = WITH_CHANNELS[platform_of_id(streamer.streamer_id).name]
    is_resting = clients.is_resting(control, platform)
    when = f"once {platform.service_name} no longer turns us away" if is_resting else "within a minute"
    return f"`bazaarghost up` will look for new videos of {streamer.display_name} {when}."


def unvet(control: Connection, streamer_id: str) -> None:
    streamers.unvet(control, streamer_id)
    announce(control, f"Streamer {streamer_id} was unvetted.", "streamers")


def parse_day(text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError:
        raise BadInput(f"{text[:20]!r} is not a day, which looks like 2026-03-31.") from None
