"""YouTube, asked through oEmbed, which needs no key."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from urllib.parse import urlencode

from pydantic import Field

from bazaarghost_dagster.base.records import Availability, Streamer, Vod
from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup
from bazaarghost_dagster.platforms.base import Platform, Verdict
from bazaarghost_dagster.platforms.peeking import check_links
from sfot.media.address import Address
from sfot.records import VideoInfo
from sfot.settings_group import redirected


class YouTubeSettings(SettingsGroup):
    base_url: BaseUrl | None = Field(None, validation_alias="YOUTUBE_BASE_URL")


class YouTube(Platform):
    service_name = "YouTube"

    def vod_id(self, address: Address) -> str:
        return f"yt-{address.id}"

    def moment_url(self, source: str, second: int) -> str:
        return f"{source}&t={second}s"

    def describe(self, vod: Vod, info: VideoInfo) -> tuple[Vod, Streamer | None]:
        if not info.channel_id:
            return vod, None
        channel = f"yt-{info.channel_id}"
        return replace(vod, streamer_id=channel), Streamer(
            channel, channel, info.channel_name or info.channel_id, platform="youtube"
        )

    def check(self, sources: Mapping[str, str]) -> Iterator[Verdict]:
        oembed = redirected("https://www.youtube.com/oembed", self.home.settings(YouTubeSettings).base_url)
        urls = {key: f"{oembed}?{urlencode({'format': 'json', 'url': url})}" for key, url in sources.items()}
        return check_links(urls, _judge)


def _judge(status: int, opening: str) -> tuple[Availability, str]:
    if status == 200 and opening.startswith("{"):
        return "available", "YouTube has it."
    # oEmbed's own errors are plain text. A page is a bot check's or a proxy's, and says nothing of the video.
    if not opening.startswith("<"):
        if status == 401:
            return "available", "YouTube has it, with embedding disabled."
        if status in (403, 404):
            return "unavailable", f"The video is {'private' if status == 403 else 'gone'}."
    return "unknown", f"YouTube's oEmbed answered HTTP {status}, with nothing definite."
