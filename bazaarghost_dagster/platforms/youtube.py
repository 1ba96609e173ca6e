"""YouTube. The worker lists and probes its videos, and oEmbed, which needs no key, says whether they still play."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from urllib.parse import urlencode

from bazaarghost_dagster.base import worker
from bazaarghost_dagster.base.errors import GhostError, PermanentError, TransientError
from bazaarghost_dagster.base.records import (
    DEFAULT_TITLE_FILTER,
    Availability,
    Channel,
    Lookup,
    Segments,
    Span,
    Streamer,
    Vod,
)
from bazaarghost_dagster.platforms.base import ChannelPlatform, Listed, Pace, Verdict
from bazaarghost_dagster.platforms.peeking import check_links
from bazaarghost_dagster.platforms.settings import YouTubeSettings
from sfot.errors import TURNED_AWAY
from sfot.media.address import Address, parse_youtube_list
from sfot.records import Uploads, VideoInfo
from sfot.settings_group import redirected

log = logging.getLogger(__name__)

_NEWEST = 30  # one page of a channel
_ROUNDING_SECONDS = 2
_CHANNEL_ID = r"UC[\w-]{22}"


class YouTube(ChannelPlatform):
    name, id_prefix, service_name = "youtube", "yt", "YouTube"
    listing_call, lookup_call = "youtube", "youtube_videos"
    # It turns data centres away, and an account whose cookies are seen there may be locked.
    is_scanned_only_here = True
    has_own_setup = True  # yt-dlp, and perhaps cookies
    player_urls = ("https://www.youtube-nocookie.com",)
    avatar_urls = ("https://yt3.ggpht.com", "https://yt3.googleusercontent.com")
    pace = Pace(
        list_all_every=timedelta(days=7),
        list_newest_every=timedelta(hours=1),
        lookups_per_run=20,  # five minutes, at the pace that the worker keeps
        failures_in_an_outage=3,
        rest=timedelta(minutes=15),  # asking sooner would only prolong its bot check
    )
    turned_away_advice = "It is asked again every 15 minutes. SFOT_YOUTUBE_COOKIES gets past its bot check."

    def vod_id(self, address: Address) -> str:
        return f"yt-{address.id}"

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

    def list_videos(self, channel: Channel, *, in_full: bool, since: datetime | None = None) -> Listed:
        """Those whose titles pass the filter. Their dates are rough until they are looked up."""
        lists, found, now = self._read_lists(channel, in_full), [], datetime.now(UTC)
        for video in (
            video for each in lists if f"yt-{each.channel_id}" == channel.streamer_id for video in each.videos
        ):
            if self.wants_title(channel, video.title):
                url = f"https://www.youtube.com/watch?v={video.id}"
                date = datetime.fromtimestamp(video.timestamp, UTC) if video.timestamp else now
                found.append(
                    Vod(f"yt-{video.id}", "youtube", channel.streamer_id, url, video.title, date, video.duration, False)
                )
        return Listed(list({vod.vod_id: vod for vod in found}.values()), in_full, _owner(lists[0], channel.handle))

    def _read_lists(self, channel: Channel, in_full: bool) -> list[Uploads]:
        """A playlist that was deleted holds up none of the channel's other lists."""
        lists, gone = [], list[PermanentError]()
        for link in self.followed_links(channel):
            try:
                # A playlist can have its newest videos anywhere.
                lists.append(worker.uploads(self.home, link, None if in_full or self.is_playlist(link) else _NEWEST))
            except PermanentError as error:
                if not self.is_playlist(link):
                    raise
                log.warning("%s", error)
                gone.append(error)
        if not lists:
            raise gone[0]
        return lists

    @classmethod
    def wants_title(cls, channel: Channel, title: str) -> bool:
        return passes(title, channel.title_filter)

    def with_known(self, listed: Vod, known: Vod) -> Vod:
        """A lookup's exact date and length stand, unless the video has become shorter, which calls for another."""
        duration = listed.duration if listed.duration < known.duration - _ROUNDING_SECONDS else known.duration
        return replace(known, title=known.title or listed.title, duration=duration)

    def look_up(self, vod: Vod, *, is_all_wanted: bool = False, tries: int = 1) -> Lookup:
        try:
            info = worker.probe(self.home, vod.source)
        except PermanentError as error:
            return Lookup(Segments(vod.vod_id, "unknown", str(error)), "failed", "refused")
        except GhostError as error:
            raise TransientError(str(error)) from None
        seconds = round(info.duration)
        date = datetime.fromisoformat(info.started_at) if info.started_at else vod.started_at
        whole = Segments(vod.vod_id, "confirmed", None, seconds, False, (Span(0, seconds),))
        return Lookup(whole, "sure", exact=replace(vod, started_at=date, duration=seconds))

    @classmethod
    def list_link(cls, text: str) -> str | None:
        """It also takes a bare handle, and our id for a channel."""
        if re.fullmatch(f"yt-{_CHANNEL_ID}", text):
            return parse_youtube_list(_channel_link(text))
        return parse_youtube_list(f"youtube.com/{text.strip()}" if text.strip().startswith("@") else text)

    @classmethod
    def is_playlist(cls, link: str) -> bool:
        return "?list=" in link

    @classmethod
    def followed_links(cls, channel: Channel) -> list[str]:
        return channel.followed_lists or [_channel_link(channel.streamer_id)]

    def find_channel(self, link: str) -> tuple[Streamer, str]:
        owner = _owner(worker.uploads(self.home, link, 1), link.rpartition("/")[2])
        return owner, link if self.is_playlist(link) else _channel_link(owner.streamer_id)

    @classmethod
    def is_turned_away(cls, failure: str) -> bool:
        return failure.startswith(TURNED_AWAY)


def passes(title: str, title_filter: str | None) -> bool:
    """A filter is phrases with commas between, of which a title must hold one in any case. `*` lets all pass."""
    phrases = [each.strip().casefold() for each in (title_filter or DEFAULT_TITLE_FILTER).split(",")]
    return any(phrase == "*" or (phrase and phrase in title.casefold()) for phrase in phrases)


def is_about_youtube(text: str) -> bool:
    """Whether it is any link to YouTube, an id there, or just the word, as in a column of platforms."""
    return bool(re.search(rf"(?i:youtube\.com/|youtu\.be/|^(youtube|yt)$)|^(yt-)?{_CHANNEL_ID}$", text))


def as_link(text: str, *, is_handle: bool) -> str | None:
    """Of text that is known to be about YouTube. A bare name is no handle, since a stranger may hold it."""
    if "/" in text:
        return text
    if re.fullmatch(f"(yt-)?{_CHANNEL_ID}", text):
        return _channel_link(text)
    return f"youtube.com/@{text.removeprefix('@')}" if is_handle or text.startswith("@") else None


def _owner(found: Uploads, known_handle: str | None) -> Streamer:
    streamer_id, handle = f"yt-{found.channel_id}", found.handle and found.handle.lower()
    if known_handle and _is_cut_from(known_handle, handle):
        handle = known_handle
    return Streamer(streamer_id, streamer_id, found.channel_name, found.avatar_url, None, "youtube", handle)


def _is_cut_from(whole: str, handle: str | None) -> bool:
    """yt-dlp ends a handle at its first combining mark, as a Thai or Hindi vowel is. Of a short rest it gives none."""
    start = "".join(takewhile(lambda letter: not unicodedata.category(letter).startswith("M"), whole))
    return whole.startswith("@") and start != whole and handle in (start, None)


def _channel_link(streamer_id: str) -> str:
    return f"https://www.youtube.com/channel/{streamer_id.removeprefix('yt-')}"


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
