"""Settings for cutting, ordering and retrying work."""

import os

from pydantic import Field

from bazaarghost_dagster.base.settings import SettingsGroup

DEFAULT_BATCH = 48


class SchedulingSettings(SettingsGroup):
    window_minutes: int = Field(default=30, ge=5, le=240)
    live_margin_seconds: int = Field(default=120, ge=15, le=900)
    live_poll_seconds: int = Field(default=180, ge=5)
    max_workers: int = Field(default=4, ge=1)
    batch_chunks: int = Field(default=DEFAULT_BATCH, ge=1, le=200)
    lease_seconds: int = Field(default=120, ge=10)
    retry_seconds: float = Field(default=30, gt=0)
    retry_cap_seconds: float = Field(default=3600, gt=0)
    max_attempts: int = Field(default=10, ge=1, le=100)
    audit_share: float = Field(default=0.03, ge=0, le=1)

    @property
    def window_seconds(self) -> int:
        return self.window_minutes * 60

    @property
    def backlog_slots(self) -> int:
        return backlog_slots(_usable_cores(), self.max_workers)


def backlog_slots(cores: int, configured: int) -> int:
    """One core is left for live work and everything else."""
    return max(1, min(cores - 1, configured))


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
