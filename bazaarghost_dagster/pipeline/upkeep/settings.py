"""Settings for how much is kept."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.settings import SettingsGroup
from bazaarghost_dagster.pipeline.upkeep.selection import Order


def _checked_remote(address: SecretStr) -> SecretStr:
    # rclone takes anything without a colon for a folder of this machine.
    if not re.match(r":?[\w.+@ -]+(,.*)?:(?!//)", address.get_secret_value()):
        raise ValueError("it must name a remote of rclone's and a folder, as in offsite:bucket/folder")
    return address


class UpkeepSettings(SettingsGroup):
    archive_cap: int = Field(default=500_000, ge=0)
    archive_days: int = Field(default=90, ge=0, le=36_500)
    prune_by: Order = "age"
    export_folder: Path = Path("exports")
    backup_folder: Path = Path("backups")
    backup_keep: int = Field(default=7, ge=0)
    backup_cap_mb: float = Field(default=5000, gt=0)
    backup_remote: Annotated[SecretStr, AfterValidator(_checked_remote)] | None = None
    history_days: int = Field(default=14, ge=1, le=36_500)
    history_runs: int = Field(default=10_000, ge=100)

    # A relative folder is in the home, so that it means the same to the daemon as to a command.
    def backups(self, home: Home) -> Path:
        return home.path / self.backup_folder.expanduser()

    def exports(self, home: Home) -> Path:
        return home.path / self.export_folder.expanduser()
