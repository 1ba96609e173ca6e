"""Find a platform by the name that the worker gives it."""

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.platforms.base import Platform
from bazaarghost_dagster.platforms.files import Files
from bazaarghost_dagster.platforms.hls import Hls
from bazaarghost_dagster.platforms.twitch.platform import Twitch
from bazaarghost_dagster.platforms.youtube import YouTube
from sfot.records import Platform as PlatformName

_PLATFORMS: dict[str, type[Platform]] = {"twitch": Twitch, "youtube": YouTube, "hls": Hls, "file": Files}


def platform_named(home: Home, name: str) -> Platform:
    return _PLATFORMS[name](home)


def platform_of_id(vod_id: str) -> PlatformName:
    """Twitch's ids are bare numbers. The others begin with their platform's mark."""
    marks: dict[str, PlatformName] = {"": "twitch", "yt": "youtube", "hls": "hls", "file": "file"}
    return marks.get(id_prefix(vod_id), "twitch")


def id_prefix(vod_id: str) -> str:
    return "" if vod_id.isdecimal() else vod_id.partition("-")[0]
