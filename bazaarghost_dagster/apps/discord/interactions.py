"""What Discord sends, as far as the bot reads it."""

from typing import Annotated

from pydantic import BaseModel, StringConstraints

PING, COMMAND, AUTOCOMPLETE = 1, 2, 4
MANAGE_CHANNELS, _ADMINISTRATOR = 1 << 4, 1 << 3

_Number = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,30}$")]


class _Identified(BaseModel):
    id: _Number


class _Member(BaseModel):
    user: _Identified
    permissions: _Number = "0"


class _Option(BaseModel):
    name: str
    value: str = ""


class _Command(BaseModel):
    name: str = ""
    options: list[_Option] = []


class Interaction(BaseModel):
    type: int
    application_id: _Number = "0"
    token: Annotated[str, StringConstraints(pattern=r"^[\w.-]*$")] = ""
    data: _Command = _Command()
    guild_id: _Number | None = None
    channel_id: _Number | None = None
    channel: _Identified | None = None
    member: _Member | None = None  # in a server
    user: _Identified | None = None  # in a DM

    @property
    def user_id(self) -> str:
        return self.member.user.id if self.member else self.user.id if self.user else ""

    @property
    def may_manage_channels(self) -> bool:
        return bool(self.member and int(self.member.permissions) & (MANAGE_CHANNELS | _ADMINISTRATOR))

    def option(self, name: str) -> str:
        return next((option.value for option in self.data.options if option.name == name), "")
