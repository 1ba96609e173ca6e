"""Tell one video that cannot be decoded from a fault of ours, or of its platform, that hits them all."""

from bazaarghost_dagster.platforms.registry import platform_of_id
from bazaarghost_dagster.stores.control import attempts, chunks, key_values, vods
from bazaarghost_dagster.stores.control.incidents import UNDECODABLE, open_incident
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot import WORKER_VERSION

VODS_IN_A_ROW = 3
_LAST_WORKER = "last_worker_version"


def is_widespread(control: Connection, vod_id: str, reason: str) -> bool:
    """Call it once the failed attempt is logged. If so, it raises an alert and unparks the videos before this one."""
    suspects = attempts.undecoded_since_a_success(control, platform_of_id(vod_id).name)
    if vod_id not in suspects or len(suspects) < VODS_IN_A_ROW:
        return False
    message = f"{len(suspects)} videos in a row could not be decoded. The latest, {vod_id}: {reason}"
    open_incident(control, incident_key(vod_id), message)
    vods.unpark(control, set(suspects).intersection(vods.parked_as_undecodable(control, WORKER_VERSION + 1)))
    return True


def resume_for_newer_worker(control: Connection) -> None:
    if vod_ids := vods.parked_as_undecodable(control, WORKER_VERSION):
        vods.unpark(control, vod_ids)
    # A fault that hit many videos parked none, so their chunks ran out of attempts instead.
    if key_values.recall(control, _LAST_WORKER) != WORKER_VERSION:
        chunks.requeue(control, chunks.given_up_as_undecodable(control))
        key_values.note(control, _LAST_WORKER, WORKER_VERSION)


def incident_key(vod_id: str) -> str:
    return f"{UNDECODABLE}:{platform_of_id(vod_id).id_prefix or 'twitch'}"
