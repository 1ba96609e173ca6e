"""Catalog again soon after a failure or a missed turn, and not at the next hour."""

from bazaarghost_dagster.base.backoff import backoff
from bazaarghost_dagster.pipeline.catalog.clients import is_resting
from bazaarghost_dagster.platforms.base import ChannelPlatform
from bazaarghost_dagster.platforms.registry import WITH_CHANNELS
from bazaarghost_dagster.platforms.twitch.chapters import NOT_FOUND
from bazaarghost_dagster.stores.control import channels, key_values, vods
from bazaarghost_dagster.stores.control.incidents import CATALOG_FAILING, LOOKUPS_FAILING, open_keys
from bazaarghost_dagster.stores.postgres.connection import Connection

_TRIES = "catalog_tries"
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 10, 180
# While Twitch answers for others, what keeps failing is left to the hourly run.
_TRIES_WITHOUT_AN_OUTAGE = 6


def failures(control: Connection) -> list[str]:
    """The latest error of each channel and video that could not be cataloged."""
    return list(filter(None, vods.unfinished(control, NOT_FOUND)))


def is_catalog_due(control: Connection) -> bool:
    waiting = vods.unfinished(control, NOT_FOUND)
    is_late = any(_is_late(control, platform) for platform in WITH_CHANNELS.values())
    if not (waiting or is_late):
        return False
    tries = _tries(control, sum(map(bool, waiting)))
    is_outage = any(key.startswith((LOOKUPS_FAILING, CATALOG_FAILING)) for key in open_keys(control))
    has_rested = key_values.age(control, _TRIES) >= backoff(tries + 1, _FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)
    return has_rested and (is_late or None in waiting or is_outage or tries < _TRIES_WITHOUT_AN_OUTAGE)


def note_try(control: Connection) -> None:
    failing = len(failures(control))
    key_values.note(control, _TRIES, [_tries(control, failing) + 1, failing])


def note_planned(control: Connection) -> None:
    if not failures(control):
        key_values.forget(control, _TRIES)


def _is_late(control: Connection, platform: type[ChannelPlatform]) -> bool:
    """A turn is missed while the platform is resting, or an earlier run is still going."""
    every = platform.pace.list_newest_every
    return bool(every and channels.is_any_overdue(control, platform.name, every) and not is_resting(control, platform))


def _tries(control: Connection, failing: int) -> int:
    """A new failure starts the count again, or one channel that is broken for good would use it up for all."""
    tries, failing_before = key_values.recall(control, _TRIES) or (0, 0)
    return 0 if failing > failing_before else int(tries)
