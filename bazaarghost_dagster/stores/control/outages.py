"""The chunks that an outage of their platform has set back."""

from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.postgres.connection import Connection

# After a day the fault is the chunk's own, and its ordinary retries take over.
_SET_BACK = """
    control.chunks join control.active_vods using (vod_id)
    where error_kind in ('network', 'api_5xx') and failing_since > now() - interval '1 day' and failures > 0
        and lease_id is null and (state <> 'pending' or not_before > now())
"""
# The attempt that the outage spoilt is not held against it.
_WAKE = "update control.chunks set state = 'pending', not_before = now(), failures = greatest(failures - 1, 1)"


def platforms_affected(control: Connection) -> list[str]:
    return column(control, f"select distinct platform from {_SET_BACK}")


def wake_all(control: Connection, platform: str) -> None:
    chosen = f"select chunk_key from {_SET_BACK} and platform = %(platform)s for update of chunks skip locked"
    control.execute(f"{_WAKE} where chunk_key in ({chosen})", {"platform": platform})


def wake_one(control: Connection, platform: str, rested_seconds: float) -> None:
    """The one tried longest ago, if it has rested so long."""
    query = f"""
        {_WAKE} where lease_id is null and chunk_key = (
            select chunk_key from control.attempts
            where chunk_key in (select chunk_key from {_SET_BACK} and platform = %(platform)s)
            group by chunk_key having max(finished_at) <= now() - make_interval(secs => %(seconds)s)
            order by max(finished_at) limit 1
        )
    """
    control.execute(query, {"platform": platform, "seconds": rested_seconds})


def set_rest(control: Connection, platform: str, seconds: float) -> None:
    """None of its waiting chunks is tried for so long."""
    query = """
        update control.chunks set not_before = now() + make_interval(secs => %(seconds)s)
        where state = 'pending' and vod_id in (select vod_id from control.vods where platform = %(platform)s)
    """
    control.execute(query, {"platform": platform, "seconds": seconds})
