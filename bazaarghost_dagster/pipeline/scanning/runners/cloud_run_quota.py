"""Overflow: past a set backlog, chunks go to Cloud Run, up to a daily cap."""

from collections.abc import Sequence
from itertools import takewhile

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.runners.remote_tasks import suits_cloud_run, with_default_profile
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.stores.control import overflow_days
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.records import Task


def overflow_size(home: Home, control: Connection, waiting: int, next_in_line: Sequence[Task]) -> int:
    """How many of the next tasks should go to Cloud Run now. The count ends at the first that must stay here."""
    settings = home.settings(RunnerSettings)
    left_today = settings.overflow_daily_chunks - overflow_days.sent_today(control)
    size = max(0, min(waiting - (settings.overflow_backlog or 0), left_today))
    try:
        tasks = with_default_profile(home, next_in_line[:size])
    except BadInput:
        return 0  # No worker can start, and this machine's runs report why.
    return len(list(takewhile(suits_cloud_run, tasks)))


def reserve(home: Home, wanted: int) -> int:
    """How many of the wanted chunks may be sent. There is no cap when Cloud Run is the only runner."""
    settings = home.settings(RunnerSettings)
    if settings.runner == "cloudrun":
        return wanted
    with open_control(home) as control:
        return overflow_days.reserve(control, wanted, settings.overflow_daily_chunks)
