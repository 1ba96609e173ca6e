"""Settings for what is published."""

from pydantic import Field

from bazaarghost_dagster.base.settings import SettingsGroup

PUBLISHER_LOCK = "publisher"


class PublishingSettings(SettingsGroup):
    publish_crops: bool = False
    search_cap_mb: float = Field(default=450, gt=0)
    publish_delay_seconds: int = Field(default=600, ge=0)

    @property
    def cap_bytes(self) -> int:
        return int(self.search_cap_mb * 1e6)
