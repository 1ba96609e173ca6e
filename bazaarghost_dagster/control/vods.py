"""Park a VOD that cannot be scanned, and bring it back."""

from collections.abc import Collection

from bazaarghost_dagster.postgres.connection import Connection


def park(control: Connection, vod_id: str, reason: str) -> None:
    control.execute(
        "update control.vods set parked_at = coalesce(parked_at, now()), parked_reason = %s where vod_id = %s",
        [reason, vod_id],
    )


def unpark(control: Connection, vod_ids: Collection[str]) -> None:
    """Their failed chunks get a fresh set of attempts."""
    control.execute(
        """
        with unparked as (
            update control.vods set parked_at = null, parked_reason = null
            where vod_id = any(%s) and parked_at is not null returning vod_id
        )
        update control.chunks set state = 'pending', failures = 0, not_before = now()
        where vod_id in (select vod_id from unparked) and state = 'failed'
        """,
        [list(vod_ids)],
    )
