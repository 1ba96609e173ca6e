"""Take scanning up again within minutes of an outage's end, however long its chunks' own retries have grown."""

from datetime import timedelta

from bazaarghost_dagster.pipeline.catalog.clients import blocked_key, note_if_turned_away
from bazaarghost_dagster.pipeline.scanning.policy import PAUSE_SECONDS, Verdict
from bazaarghost_dagster.platforms.registry import PLATFORMS, WITH_CHANNELS, platform_of_id
from bazaarghost_dagster.stores.control import key_values, outages, vods
from bazaarghost_dagster.stores.control.chunks import Chunk
from bazaarghost_dagster.stores.control.incidents import WORKER_UNUSABLE, close_incident, open_incident
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.errors import ErrorKind
from sfot.records import Failure

TRIAL_EVERY_SECONDS = 180
_NOTHING_WAITS_AFTER_SECONDS = 3600  # since a platform's setup last failed a chunk
# Even a refusal that looked final may pass.
_LONGEST_PARKING = timedelta(weeks=1)
# The platforms that may turn us away, by the key of that incident.
TURNING_AWAY = {blocked_key(name): each for name, each in WITH_CHANNELS.items() if each.turned_away_advice}


def review(control: Connection, chunk: Chunk, failure: Failure | None, verdict: Verdict) -> Verdict:
    """Being turned away costs a chunk no attempt. A chunk that recovers brings back the others that failed so."""
    name = platform_of_id(chunk.vod_id).name
    if platform := TURNING_AWAY.get(blocked_key(name)):
        if not failure:
            close_incident(control, blocked_key(name))
        elif note_if_turned_away(control, platform, failure.message):
            outages.set_rest(control, name, seconds := platform.pace.rest.total_seconds())
            return Verdict("pending", chunk.failures, seconds)
    if not failure and chunk.error_kind in (ErrorKind.NETWORK, ErrorKind.API_5XX):
        outages.wake_all(control, name)
    return verdict


def rest_runner(control: Connection, runner: str, cause: str) -> None:
    """Nothing is dispatched to it for a while, and the operator is told."""
    key_values.note(control, f"{WORKER_UNUSABLE}:{runner}")
    open_incident(control, f"{WORKER_UNUSABLE}:{runner}", cause)


def await_setup(control: Connection, platform: str, cause: str) -> None:
    """Rest only this platform's chunks, as the worker can still scan the others'."""
    rest_runner(control, platform, cause)
    outages.set_rest(control, platform, PAUSE_SECONDS)


def end_rest(control: Connection, key: str) -> None:
    key_values.forget(control, key)
    outages.set_rest(control, TURNING_AWAY[key].name, 0)


def try_platforms_again(control: Connection) -> None:
    vods.unpark(control, vods.parked_too_long(control, _LONGEST_PARKING))
    for key, platform in TURNING_AWAY.items():
        # With work waiting, it would have turned us away again by now.
        if key_values.age(control, key) > 5 * platform.pace.rest.total_seconds():
            close_incident(control, key)
    for key in (f"{WORKER_UNUSABLE}:{name}" for name, each in PLATFORMS.items() if each.has_own_setup):
        if key_values.age(control, key) > _NOTHING_WAITS_AFTER_SECONDS:
            close_incident(control, key)
    for name in outages.platforms_affected(control):
        if key_values.age(control, key := f"outage_trial:{name}") > TRIAL_EVERY_SECONDS:
            key_values.note(control, key)
            outages.wake_one(control, name, TRIAL_EVERY_SECONDS)
