"""Whose preview is made when: those that the operator asked for, and in between the unvetted, in the background."""

import time
from collections import Counter
from contextlib import closing

from bazaarghost_dagster.base.errors import GhostError, TransientError
from bazaarghost_dagster.pipeline.catalog import clients
from bazaarghost_dagster.pipeline.catalog.preview import DEFAULT_MINUTES, make_preview, make_quick_preview
from bazaarghost_dagster.pipeline.catalog.preview_worker import PreviewWorker
from bazaarghost_dagster.pipeline.catalog.survey import survey
from bazaarghost_dagster.platforms import base
from bazaarghost_dagster.platforms.twitch.platform import Twitch
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import channels, key_values, previews, steering, streamers, waiting_work
from bazaarghost_dagster.stores.postgres.connection import Connection

MAX_WAITING = 5
BATCH_BEGAN = "previews_batch_began"
# Each batch is a run, so a long line is taken in long ones, and those who come one by one share one.
_LONGEST_BATCH_SECONDS, _SECONDS_BETWEEN_STARTS = 3600, 600
_FAILURES_IN_AN_OUTAGE = 5
_UNEXPECTED = "It failed unexpectedly; see its run in the Dagster UI."


def ask_for_preview(control: Connection, streamer_id: str) -> None:
    waiting = [work.subject for work in waiting_work.due(control, "preview")]
    if streamer_id not in waiting:
        if len(waiting) >= MAX_WAITING:
            raise TransientError(f"{MAX_WAITING} previews are under way already. Try again when one is done.")
        waiting_work.ask(control, "preview", streamer_id)


def is_background_due(stores: Stores) -> bool:
    has_waited = key_values.age(stores.control, BATCH_BEGAN) >= _SECONDS_BETWEEN_STARTS
    return has_waited and _next_in_background(stores) is not None


def make_due_previews(stores: Stores) -> Counter[str]:
    """One batch. Returns how many were asked for, how many got each verdict, and how many got none."""
    control, outcomes = stores.control, Counter(asked_for=make_waiting_previews(stores))
    if not _next_in_background(stores):
        return outcomes
    key_values.note(control, BATCH_BEGAN)
    deadline, in_a_row = time.monotonic() + _LONGEST_BATCH_SECONDS, 0
    twitch, worker = Twitch(stores.home), PreviewWorker(stores.home, is_background=True)
    with clients.using(control, twitch), closing(worker):
        while in_a_row < _FAILURES_IN_AN_OUTAGE and time.monotonic() < deadline:
            if not (streamer_id := _next_in_background(stores)):
                break
            verdict = _try(stores, streamer_id, twitch, worker)
            in_a_row = 0 if verdict else in_a_row + 1
            outcomes[verdict or "no verdict"] += 1
            outcomes["asked_for"] += make_waiting_previews(stores)
    return outcomes


def make_waiting_previews(stores: Stores) -> int:
    """Returns how many it tried. One whose run is killed stays waiting, and the next run makes it."""
    for work in reversed(due := waiting_work.due(stores.control, "preview")):
        try:
            make_preview(stores, work.subject)
        except GhostError as error:
            waiting_work.settle(stores.control, work, str(error))
        except Exception:
            waiting_work.settle(stores.control, work, _UNEXPECTED)
            raise
        else:
            waiting_work.settle(stores.control, work)
    return len(due)


def _next_in_background(stores: Stores) -> str | None:
    """Asked anew each time, so that a pause, a hide or a vetting takes effect at once."""
    if not stores.home.settings(TwitchSettings).has_credentials or steering.is_paused(stores.control):
        return None
    return previews.next_due(stores.control)


def _try(stores: Stores, streamer_id: str, twitch: Twitch, worker: PreviewWorker) -> str | None:
    """Its verdict. A failure gives none, and the channel goes to the back of the line."""
    time.sleep(base.PACE_SECONDS)  # leaves most of Twitch's rate limit to live work
    (streamer,) = streamers.find(stores.control, ids=[streamer_id])
    try:
        found = survey(twitch, channels.of(stores.control, streamer_id), DEFAULT_MINUTES * 60)
        return make_quick_preview(stores, streamer, found, worker).verdict.value
    except GhostError as error:
        previews.postpone(stores.control, streamer_id, str(error))
        return None
    except Exception:
        previews.postpone(stores.control, streamer_id, _UNEXPECTED)
        raise
