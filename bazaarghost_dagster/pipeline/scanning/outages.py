"""Take scanning up again within minutes of an outage's end, however long its chunks' own retries have grown."""

from datetime import timedelta

from bazaarghost_dagster.pipeline.catalog.youtube import BLOCKED_SECONDS, note_if_turned_away
from bazaarghost_dagster.pipeline.scanning.policy import Verdict
from bazaarghost_dagster.platforms.registry import id_prefix
from bazaarghost_dagster.stores.control import key_values, outages, vods
from bazaarghost_dagster.stores.control.chunks import Chunk
from bazaarghost_dagster.stores.control.incidents import YOUTUBE_BLOCKED, close_incident
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.errors import ErrorKind
from sfot.records import Failure

TRIAL_EVERY_SECONDS = 180
# Even a refusal that looked final may pass.
_LONGEST_PARKING = timedelta(weeks=1)


def review(control: Connection, chunk: Chunk, failure: Failure | None, verdict: Verdict) -> Verdict:
    """YouTube's bot check costs a chunk no attempt. A chunk that recovers brings back the others that failed so."""
    platform = id_prefix(chunk.vod_id)
    if failure and note_if_turned_away(control, failure.message):
        outages.set_rest(control, platform, BLOCKED_SECONDS)
        return Verdict("pending", chunk.failures, BLOCKED_SECONDS)
    if not failure and platform == "yt":
        close_incident(control, YOUTUBE_BLOCKED)
    if not failure and chunk.error_kind in (ErrorKind.NETWORK, ErrorKind.API_5XX):
        outages.wake_all(control, platform)
    return verdict


def try_platforms_again(control: Connection) -> None:
    vods.unpark(control, vods.parked_too_long(control, _LONGEST_PARKING))
    # With work waiting, YouTube would have turned us away again by now.
    if key_values.age(control, YOUTUBE_BLOCKED) > 5 * BLOCKED_SECONDS:
        close_incident(control, YOUTUBE_BLOCKED)
    for platform in outages.platforms_affected(control):
        if key_values.age(control, key := f"outage_trial:{platform}") > TRIAL_EVERY_SECONDS:
            key_values.note(control, key)
            outages.wake_one(control, platform, TRIAL_EVERY_SECONDS)
