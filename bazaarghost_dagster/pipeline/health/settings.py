"""Settings of the console and the alerts."""

from datetime import timedelta

from pydantic import Field, HttpUrl, Secret, SecretStr

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import is_loopback
from bazaarghost_dagster.base.settings import SettingsGroup


class OpsSettings(SettingsGroup):
    console_password: SecretStr | None = None
    alert_webhook_url: Secret[HttpUrl] | None = None
    alert_calm_seconds: int = Field(default=300, ge=0, le=86_400)
    stall_minutes: float = Field(default=20, gt=0, le=10_000)
    min_free_disk_mb: int = Field(default=1000, ge=0)

    @property
    def calm(self) -> timedelta:
        """How long an incident must stay closed before its end is announced."""
        return timedelta(seconds=self.alert_calm_seconds)


def check_exposure(home: Home, host: str) -> None:
    if not is_loopback(host) and home.settings(OpsSettings).console_password is None:
        raise BadInput(f"The console would be open to anyone who can reach {host}: set BAZAARGHOST_CONSOLE_PASSWORD.")
