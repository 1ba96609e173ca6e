"""Twitch credentials, and the settings that send Twitch's hosts to a double."""

from pydantic import Field, SecretStr

from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup
from sfot.settings_group import redirected


class TwitchSettings(SettingsGroup):
    client_id: str | None = Field(None, validation_alias="TWITCH_CLIENT_ID", pattern=r"^[!-~]+$")
    client_secret: SecretStr | None = Field(None, validation_alias="TWITCH_CLIENT_SECRET")
    eventsub_secret: SecretStr | None = Field(None, validation_alias="TWITCH_EVENTSUB_SECRET")
    eventsub_previous_secret: SecretStr | None = Field(None, validation_alias="TWITCH_EVENTSUB_PREVIOUS_SECRET")
    eventsub_callback: str | None = Field(None, validation_alias="TWITCH_EVENTSUB_CALLBACK")
    base_url: BaseUrl | None = Field(None, validation_alias="TWITCH_BASE_URL")
    game_name: str = Field("The Bazaar", validation_alias="TWITCH_GAME_NAME")

    @property
    def has_credentials(self) -> bool:
        return bool(self.client_id and self.client_secret)

    def url(self, real_url: str) -> str:
        return redirected(real_url, self.base_url)
