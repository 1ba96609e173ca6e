"""Tell one video that cannot be decoded from a fault of ours, or of its platform, that hits them all."""

from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.control.incidents import UNDECODABLE, close_incident, open_incident
from bazaarghost_dagster.stores.control.vods import UNAVAILABLE, park, unpark
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot import WORKER_VERSION

VODS_IN_A_ROW = 3
# A video that also failed before another one decoded is bad in itself, and is left out.
_FAILED_SINCE_ONE_DECODED = """
    with tried as (
        select attempt_id, vod_id, outcome, attempts.error_kind
        from control.attempts join control.chunks using (chunk_key)
        where substring(vod_id from '^[a-z]*') = %s and runner <> 'import'
    )
    select vod_id from tried where error_kind = 'decode' group by vod_id
    having min(attempt_id) > (select coalesce(max(attempt_id), 0) from tried where outcome <> 'failed')
"""


def park_unless_widespread(control: Connection, vod_id: str, reason: str, worker_version: int) -> bool:
    """Call it once the failed attempt is logged. Returns whether the VOD was parked."""
    suspects = column(control, _FAILED_SINCE_ONE_DECODED, [_platform_prefix(vod_id)])
    if vod_id in suspects and len(suspects) >= VODS_IN_A_ROW:
        message = f"{len(suspects)} videos in a row could not be decoded. The latest, {vod_id}: {reason}"
        open_incident(control, _incident_key(vod_id), message)
        unpark(control, set(suspects).intersection(_parked(control, WORKER_VERSION + 1)))
        return False
    park(control, vod_id, reason)
    control.execute("update control.vods set parked_worker_version = %s where vod_id = %s", [worker_version, vod_id])
    return True


def note_decoded(control: Connection, vod_id: str) -> None:
    close_incident(control, _incident_key(vod_id))


def resume_for_newer_worker(control: Connection) -> None:
    if vod_ids := _parked(control, WORKER_VERSION):
        unpark(control, vod_ids)


def _parked(control: Connection, below_version: int) -> list[str]:
    return column(
        control,
        """
        select distinct vod_id from control.chunks join control.vods using (vod_id)
        where state = 'failed' and error_kind = 'decode' and not starts_with(parked_reason, %s)
            and parked_worker_version < %s
        """,
        [UNAVAILABLE, below_version],
    )


def _platform_prefix(vod_id: str) -> str:
    """Empty for Twitch, whose ids are bare numbers."""
    return "" if vod_id.isdecimal() else vod_id.partition("-")[0]


def _incident_key(vod_id: str) -> str:
    return f"{UNDECODABLE}:{_platform_prefix(vod_id) or 'twitch'}"
