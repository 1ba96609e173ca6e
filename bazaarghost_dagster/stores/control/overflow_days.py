"""How many chunks overflowed to Cloud Run on each UTC day."""

from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

_TODAY = "(now() at time zone 'utc')::date"


def sent_today(control: Connection) -> int:
    return int(scalar(control, f"select chunks from control.overflow_days where day = {_TODAY}") or 0)


def reserve(control: Connection, wanted: int, cap: int) -> int:
    """Take up to `wanted` chunks from what is left of today's cap, for good, and return how many."""
    with control.transaction():
        # The update changes nothing, but locks the row against other runs.
        used: int = scalar(
            control,
            f"""
            insert into control.overflow_days as days values ({_TODAY}, 0)
            on conflict (day) do update set chunks = days.chunks returning chunks
            """,
        )
        granted = max(0, min(wanted, cap - used))
        control.execute(f"update control.overflow_days set chunks = chunks + %s where day = {_TODAY}", [granted])
    return granted
