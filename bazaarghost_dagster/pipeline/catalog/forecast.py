"""When a line of videos will have been scanned, what that will download, and how many will expire first."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted, duration, size, utc
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.platforms.twitch.links import retention_days
from bazaarghost_dagster.stores.control import costs
from bazaarghost_dagster.stores.postgres.connection import Connection

_FEWEST_FOR_OWN_RATE = 3  # chunks
_LONGEST_KEPT = timedelta(days=retention_days("partner"))


@dataclass(frozen=True)
class Forecast:
    measured_chunks: int
    seconds: float
    finishes_at: datetime
    download_bytes: float
    expiring_vods: int


def forecast(home: Home, control: Connection, line: Sequence[costs.Work]) -> Forecast | None:
    """None with nothing to scan, or before any scan has been measured."""
    if not line or not (rates := costs.rates(control)):
        return None
    workers, kept_days = home.settings(SchedulingSettings).backlog_slots, costs.retention_days(control)
    now = turn = datetime.now(UTC)
    fetched, expiring = 0.0, 0
    for work in line:
        own = rates.get(work.streamer_id or "")
        rate = own if own and own.chunks >= _FEWEST_FOR_OWN_RATE else rates[None]
        turn += timedelta(seconds=work.seconds * rate.wall_seconds / workers)
        fetched += work.seconds * rate.fetched_bytes
        if work.started_at and work.streamer_id in kept_days:
            usual = work.started_at + timedelta(days=kept_days[work.streamer_id])
            # One that has outlived its channel's usual time is kept as long as any.
            expiring += (usual if usual > now else work.started_at + _LONGEST_KEPT) < turn
    return Forecast(rates[None].chunks, (turn - now).total_seconds(), turn, fetched, expiring)


def describe(found: Forecast | None, *, is_paused: bool = False) -> str:
    if not found:
        return "A finish time and a download size need one finished scan to go by."
    finish = "once it is resumed" if is_paused else f"until {utc(found.finishes_at)}"
    return (
        f"About {duration(found.seconds)}, {finish}, and {size(found.download_bytes)} to download, "
        f"going by {counted(found.measured_chunks, 'scan')}. "
        f"VODs that will expire before their turn: {found.expiring_vods:,}."
    )
