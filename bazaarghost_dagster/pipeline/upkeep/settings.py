"""Settings for how much is kept."""

from pathlib import Path

from pydantic import Field

from bazaarghost_dagster.base.settings import SettingsGroup
from bazaarghost_dagster.pipeline.upkeep.selection import Order


class UpkeepSettings(SettingsGroup):
    archive_cap: int = Field(default=500_000, ge=0)
    archive_days: int = Field(default=90, ge=0, le=36_500)
    prune_by: Order = "age"
    export_folder: Path | None = None
    backup_folder: Path | None = None
    backup_keep: int = Field(default=7, ge=1)
    history_days: int = Field(default=14, ge=1, le=36_500)
    history_runs: int = Field(default=10_000, ge=100)
