"""Every platform, by the name that the worker gives it."""

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.platforms.base import ChannelPlatform, Platform
from bazaarghost_dagster.platforms.files import Files
from bazaarghost_dagster.platforms.hls import Hls
from bazaarghost_dagster.platforms.twitch.platform import Twitch
from bazaarghost_dagster.platforms.youtube import YouTube

PLATFORMS: dict[str, type[Platform]] = {each.name: each for each in (Twitch, YouTube, Hls, Files)}
WITH_CHANNELS = {name: each for name, each in PLATFORMS.items() if issubclass(each, ChannelPlatform)}
SCANNED_ONLY_HERE = [name for name, each in PLATFORMS.items() if each.is_scanned_only_here]


def platform_named(home: Home, name: str) -> Platform:
    return PLATFORMS[name](home)


def platform_of_id(any_id: str) -> type[Platform]:
    """Of a video or of a channel."""
    return next((each for each in PLATFORMS.values() if any_id.startswith(f"{each.id_prefix}-")), Twitch)


def platform_of_link(text: str) -> type[ChannelPlatform] | None:
    return next((each for each in WITH_CHANNELS.values() if each.list_link(text)), None)


def list_link(text: str) -> str | None:
    """The usual spelling of a link to a channel or a list of videos. Twitch's channels go by their logins instead."""
    platform = platform_of_link(text)
    return platform.list_link(text) if platform else None
