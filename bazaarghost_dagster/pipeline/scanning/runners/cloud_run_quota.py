"""The hybrid: past a set backlog, the overflow goes to Cloud Run under a daily cap."""

from collections.abc import Sequence
from itertools import takewhile

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.backlog import tasks_for
from bazaarghost_dagster.pipeline.scanning.runners.remote_tasks import local_paths, portable_tasks
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.stores.control.database import open_control, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.errors import SfotError

_TODAY = "(now() at time zone 'utc')::date"


def overflow_size(home: Home, control: Connection, next_in_line: Sequence[str]) -> int:
    """How many of the backlog's next chunks should go to Cloud Run now. Those that need our files end the count."""
    settings = home.settings(RunnerSettings)
    waiting = scalar(
        control,
        """
        select count(*) from control.chunks join control.active_vods using (vod_id)
        where state = 'pending' and lane = 'backlog' and not_before <= now()
        """,
    )
    size = min(waiting - (settings.overflow_backlog or 0), settings.overflow_daily_chunks - sent_today(control))
    try:
        tasks = portable_tasks(home, tasks_for(control, next_in_line[: max(size, 0)]))
    except (BadInput, SfotError):
        return 0  # No worker can start, and this machine's runs report why.
    return len(list(takewhile(lambda task: not local_paths(task), tasks)))


def sent_today(control: Connection) -> int:
    return int(scalar(control, f"select chunks from control.overflow_days where day = {_TODAY}") or 0)


def reserve(home: Home, wanted: int) -> int:
    """Take up to `wanted` chunks from what is left of today's cap. Nothing is ever given back."""
    cap = home.settings(RunnerSettings).overflow_daily_chunks
    with open_control(home) as control, control.transaction():
        # The update changes nothing, but makes other runs wait their turn.
        used = scalar(
            control,
            f"""
            insert into control.overflow_days as days values ({_TODAY}, 0)
            on conflict (day) do update set chunks = days.chunks returning chunks
            """,
        )
        granted: int = max(0, min(wanted, cap - used))
        control.execute(f"update control.overflow_days set chunks = chunks + %s where day = {_TODAY}", [granted])
    return granted
