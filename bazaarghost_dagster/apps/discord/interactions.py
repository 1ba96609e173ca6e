"""What Discord sends, as far as the bot reads it."""

from typing import Annotated

from pydantic import AliasChoices, AliasPath, BaseModel, Field, StringConstraints

PING, COMMAND, AUTOCOMPLETE = 1, 2, 4
MANAGE_CHANNELS, _ADMINISTRATOR = 1 << 4, 1 << 3

_Number = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,30}$")]
_SENDER = AliasChoices(AliasPath("member", "user", "id"), AliasPath("user", "id"))  # in a server, or in a DM


class _Option(BaseModel):
    name: str
    value: str = ""


class Interaction(BaseModel):
    type: int
    application_id: _Number = "0"
    token: Annotated[str, StringConstraints(pattern=r"^[\w.-]*$")] = ""
    command: str = Field("", validation_alias=AliasPath("data", "name"))
    options: list[_Option] = Field([], validation_alias=AliasPath("data", "options"))
    guild_id: _Number | None = None
    channel_id: _Number | None = Field(None, validation_alias=AliasChoices(AliasPath("channel", "id"), "channel_id"))
    user_id: _Number = Field("", validation_alias=_SENDER)
    permissions: _Number = Field("0", validation_alias=AliasPath("member", "permissions"))

    @property
    def may_manage_channels(self) -> bool:
        return bool(int(self.permissions) & (MANAGE_CHANNELS | _ADMINISTRATOR))

    def option(self, name: str) -> str:
        return next((option.value for option in self.options if option.name == name), "")
