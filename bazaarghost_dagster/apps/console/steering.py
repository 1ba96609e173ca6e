"""What the buttons that steer the backlog do, and those that change a stored profile."""

import re
from datetime import date
from functools import partial

from bazaarghost_dagster.apps.console.forms import Fields, Notice
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog import new_profile, profiles
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import steering, streamers


def pause(stores: Stores, fields: Fields) -> Notice:
    steering.set_paused(stores.control, True)
    return Notice("The backlog is paused. Batches under way finish, and live streams go on.")


def resume(stores: Stores, fields: Fields) -> Notice:
    steering.set_paused(stores.control, False)
    return Notice("The backlog goes on.")


def limit_age(stores: Stores, fields: Fields) -> Notice:
    steering.set_default_max_age(stores.control, _number(fields["days"], 0, steering.MOST_DAYS) or 0)
    return Notice("The default age limit is saved.")


def steer(stores: Stores, fields: Fields) -> Notice:
    priority = _number(fields["priority"], -steering.MOST_PRIORITY, steering.MOST_PRIORITY) or 0
    wanted = steering.Steering(
        priority, _number(fields["days"], 0, steering.MOST_DAYS), fields["titles"].strip() or None
    )
    steering.steer(stores.control, known_streamer(stores.control, fields["streamer"]).streamer_id, wanted)
    return Notice("Saved.")


def save_profile(stores: Stores, fields: Fields) -> Notice:
    """Take a new profile, or change a stored part: the undated one, or the period that `was_from` and `was_to` name."""
    streamer = known_streamer(stores.control, fields["streamer"])
    stored, dating = streamers.profile_of(stores.control, streamer.streamer_id), ""
    typed = {} if fields["clear"] else profiles.parsed(fields["profile"])
    if any(old_days := (_day(fields["was_from"]), _day(fields["was_to"]))):
        stored = profiles.without_period(stored, *old_days)
    days = _day(fields["from"]), _day(fields["to"])
    save = partial(profiles.store, stores.control, streamer.streamer_id)
    if fields["clear"]:
        save(stored if any(old_days) else profiles.with_profile(stored, {}))
    elif fields["part"] == "period" and not any(days):
        raise BadInput("A period needs a first day, a last day or both.")
    elif any(days) and profiles.has_period(stored, *days):
        raise BadInput("Another period has exactly those days. Change that one, or delete it first.")
    elif any(days) or fields["part"] == "undated":
        save(profiles.with_profile(stored, typed, *days))
    else:
        dating = new_profile.adopt(stores, streamer, typed)
    done = dating or ("Cleared." if fields["clear"] else "Saved.")
    return Notice(f"{done} “Rescan outdated” applies it to what is scanned.")


def _number(text: str, least: int, most: int) -> int | None:
    if text.strip() and not (re.fullmatch(r"-?[0-9]{1,9}", text.strip()) and least <= int(text) <= most):
        raise BadInput(f"{text[:20]!r} is not a whole number from {least:,} to {most:,}.")
    return int(text) if text.strip() else None


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise BadInput(f"{text[:20]!r} is not a day, which looks like 2026-03-31.") from None


ACTIONS = (pause, resume, limit_age, steer, save_profile)
