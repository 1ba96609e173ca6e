"""Twitch credentials, and the settings that send Twitch's and YouTube's hosts to a double."""

from pydantic import Field, SecretStr

from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup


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


def redirected(real_url: str, base_url: str | None) -> str:
    """`<base>/<original host><path>?<query>`, or the URL itself where there is no base."""
    if not base_url or real_url.startswith(f"{base_url}/"):
        return real_url
    return f"{base_url}/{real_url.partition('://')[2]}"
