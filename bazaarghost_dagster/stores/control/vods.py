"""Park a VOD that cannot be scanned, and bring it back."""

from collections.abc import Collection

from bazaarghost_dagster.stores.postgres.connection import Connection

# A VOD parked for a reason that begins so is taken up again as soon as a check finds that it plays.
UNAVAILABLE = "The video is unavailable: "


def park(control: Connection, vod_id: str, reason: str) -> None:
    control.execute(
        "update control.vods set parked_at = coalesce(parked_at, now()), parked_reason = %s where vod_id = %s",
        [reason, vod_id],
    )


def unpark(control: Connection, vod_ids: Collection[str]) -> None:
    """Their failed chunks are pending again; one that has parked its VOD before waits longer each time."""
    control.execute(
        """
        with unparked as (
            update control.vods set parked_at = null, parked_reason = null
            where vod_id = any(%s) and parked_at is not null returning vod_id
        )
        update control.chunks
        set state = 'pending', not_before = now() + interval '1 minute' * (2 ^ least(failures - 1, 10) - 1)
        where vod_id in (select vod_id from unparked) and state = 'failed'
        """,
        [list(vod_ids)],
    )
