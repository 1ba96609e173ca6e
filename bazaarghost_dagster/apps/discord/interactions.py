"""What Discord sends, as far as the bot reads it."""

from typing import Annotated

from pydantic import AliasChoices, AliasPath, BaseModel, Field, StringConstraints

from bazaarghost_dagster.platforms.settings import Permission

PING, COMMAND, MENU_CHOICE, AUTOCOMPLETE = 1, 2, 3, 4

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
    chosen: list[str] = Field([], validation_alias=AliasPath("data", "values"))  # in a menu
    guild_id: _Number | None = None
    channel_id: _Number | None = Field(None, validation_alias=AliasChoices(AliasPath("channel", "id"), "channel_id"))
    channel_type: int | None = Field(None, validation_alias=AliasPath("channel", "type"))
    is_locked_thread: bool = Field(False, validation_alias=AliasPath("channel", "thread_metadata", "locked"))
    user_id: _Number = Field("", validation_alias=_SENDER)
    permissions: _Number = Field("0", validation_alias=AliasPath("member", "permissions"))
    app_permissions: _Number | None = None  # the bot's, in this channel

    @property
    def may_manage_channels(self) -> bool:
        return Permission.MANAGE_CHANNELS.is_granted_by(self.permissions)

    @property
    def names(self) -> list[str]:
        """A renamed player gives several, with commas between them."""
        typed = filter(None, map(str.strip, self.option("name").split(",")))
        return list({name.lower(): name for name in typed}.values())

    def bot_lacks(self, permission: Permission) -> bool:
        return self.app_permissions is not None and not permission.is_granted_by(self.app_permissions)

    def option(self, name: str) -> str:
        return next((option.value for option in self.options if option.name == name), "")
