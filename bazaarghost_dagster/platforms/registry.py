"""Find a platform by the name that the worker gives it."""

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.platforms.base import Platform
from bazaarghost_dagster.platforms.files import Files
from bazaarghost_dagster.platforms.hls import Hls
from bazaarghost_dagster.platforms.twitch.platform import Twitch
from bazaarghost_dagster.platforms.youtube import YouTube

_PLATFORMS: dict[str, type[Platform]] = {"twitch": Twitch, "youtube": YouTube, "hls": Hls, "file": Files}


def platform_named(home: Home, name: str) -> Platform:
    return _PLATFORMS[name](home)
