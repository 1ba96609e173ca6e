"""What the clients return. The annotations also validate Helix's replies."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import AliasPath, AwareDatetime, BaseModel, BeforeValidator, Field, StringConstraints


def _duration_seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    found = re.fullmatch(r"(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?", value)
    if not found:
        raise ValueError("expected a duration like 3h8m33s")
    days, hours, minutes, seconds = map(int, found.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


Id = Annotated[str, StringConstraints(pattern=r"^[0-9]+$")]


@dataclass(frozen=True)
class User:
    id: Id
    login: str
    display_name: str
    broadcaster_type: str
    profile_image_url: str


@dataclass(frozen=True)
class Stream:
    id: str
    user_id: Id
    user_login: str
    game_id: str  # empty without a category
    started_at: AwareDatetime


@dataclass(frozen=True)
class Video:
    id: Id
    stream_id: str | None
    user_id: Id
    user_login: str
    title: str
    created_at: AwareDatetime
    duration: Annotated[int, BeforeValidator(_duration_seconds)]
    type: str


@dataclass(frozen=True)
class Chapter:
    """It ends where the next one starts."""

    start: float
    game_id: str | None
    game_name: str | None


@dataclass(frozen=True)
class VideoDetails:
    id: str
    title: str
    created_at: datetime
    owner: User | None
    length: int  # Twitch sometimes says 0 for a finished VOD
    recording: bool
    chapters: list[Chapter]  # in order, and the first starts at 0
    has_chapters: bool  # if not, Twitch failed to give them, and `chapters` holds only the game that it began with


class Subscription(BaseModel):
    id: str
    status: str
    type: str
    version: str
    user_id: str = Field("", validation_alias=AliasPath("condition", "broadcaster_user_id"))
    method: str = Field(validation_alias=AliasPath("transport", "method"))
    callback: str | None = Field(None, validation_alias=AliasPath("transport", "callback"))
