"""Settings that several stages share: how work is cut, ordered and retried, and where the site is found."""

import os
import re
from typing import Annotated

from pydantic import AfterValidator, Field

from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup

BACKFILL_BATCH = 48


class SchedulingSettings(SettingsGroup):
    window_minutes: int = Field(default=30, ge=5, le=240)
    live_poll_seconds: int = Field(default=180, ge=5)
    max_workers: int = Field(default=4, ge=1)
    batch_chunks: int = Field(default=192, ge=1, le=200)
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


def _checked_contact(value: str) -> str:
    if not re.fullmatch(r"https?://\S+|[^\s@:]+@[^\s@]+", value):
        raise ValueError("it must be an email address or an http(s) link")
    return value


class SiteSettings(SettingsGroup):
    site_url: BaseUrl | None = None
    server_url: BaseUrl | None = None
    trusted_proxies: str = "127.0.0.1,::1"
    # For each visitor. The fastest typing asks for seven suggestions a second. 0 is no limit.
    searches_per_second: float = Field(default=10, ge=0)
    contact: Annotated[str, AfterValidator(_checked_contact)] | None = None

    @property
    def public_url(self) -> str | None:
        return self.site_url or self.server_url

    @property
    def contact_url(self) -> str:
        """For push services, which want a way to reach whoever sends."""
        if self.contact and not self.contact.startswith("http"):
            return f"mailto:{self.contact}"
        return self.contact or self.public_url or "mailto:operator@example.com"
