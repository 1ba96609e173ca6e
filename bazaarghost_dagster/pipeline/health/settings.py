"""Settings of the console and the alerts."""

from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl, SecretStr, TypeAdapter, ValidationError

from bazaarghost_dagster.base.settings import SettingsGroup


def _checked_webhook(url: SecretStr) -> SecretStr:
    try:
        return SecretStr(str(TypeAdapter(HttpUrl).validate_python(url.get_secret_value())))
    except ValidationError:
        raise ValueError("it must be an http:// or https:// address") from None


class OpsSettings(SettingsGroup):
    console_password: SecretStr | None = None
    alert_webhook_url: Annotated[SecretStr, AfterValidator(_checked_webhook)] | None = None
    alert_calm_seconds: int = Field(default=300, ge=0, le=86_400)
    stall_minutes: float = Field(default=20, gt=0, le=10_000)
    min_free_disk_mb: int = Field(default=1000, ge=0)
