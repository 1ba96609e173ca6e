"""The outside services' settings. Every command reads them, so they stand apart from the slow-loading clients."""

from enum import Enum
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr, StringConstraints

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import is_loopback_url
from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings

Snowflake = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,20}$")]
_Key = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$")]


class Permission(Enum):
    ADMINISTRATOR = 1 << 3
    MANAGE_CHANNELS = 1 << 4
    VIEW_CHANNEL = 1 << 10
    SEND_MESSAGES = 1 << 11
    EMBED_LINKS = 1 << 14
    SEND_MESSAGES_IN_THREADS = 1 << 38

    @property
    def label(self) -> str:
        """As in a server's settings."""
        return self.name.replace("_", " ").title().replace(" In ", " in ")

    def is_granted_by(self, permissions: str) -> bool:
        return bool(int(permissions) & (self.value | Permission.ADMINISTRATOR.value))


_FOR_NOTICES = (
    Permission.VIEW_CHANNEL,
    Permission.SEND_MESSAGES,
    Permission.SEND_MESSAGES_IN_THREADS,
    Permission.EMBED_LINKS,
)


class DiscordSettings(SettingsGroup):
    application_id: Snowflake | None = Field(None, validation_alias="DISCORD_APPLICATION_ID")
    public_key: _Key | None = Field(None, validation_alias="DISCORD_PUBLIC_KEY")
    bot_token: SecretStr | None = Field(None, validation_alias="DISCORD_BOT_TOKEN")
    base_url: BaseUrl | None = Field(None, validation_alias="DISCORD_BASE_URL")

    @property
    def invitation(self) -> str | None:
        permissions = sum(each.value for each in _FOR_NOTICES)
        query = f"client_id={self.application_id}&scope=bot+applications.commands&permissions={permissions}"
        return self.application_id and f"https://discord.com/oauth2/authorize?{query}"


def _on_this_machine(url: str) -> str:
    if not is_loopback_url(url):
        raise ValueError("it must be an address on this machine")
    return url


class PushSettings(SettingsGroup):
    base_url: Annotated[BaseUrl, AfterValidator(_on_this_machine)] | None = Field(
        None, validation_alias="PUSH_BASE_URL"
    )


class YouTubeSettings(SettingsGroup):
    base_url: BaseUrl | None = Field(None, validation_alias="YOUTUBE_BASE_URL")


def watch_url(home: Home, platform: str, source: str) -> str:
    """The address that a browser is given for one of the platform's. Twitch's double has pages of its own."""
    return home.settings(TwitchSettings).url(source) if platform == "twitch" else source
