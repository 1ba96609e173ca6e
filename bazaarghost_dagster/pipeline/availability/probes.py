"""Ask Twitch, YouTube or an HLS server whether a video can be watched. Only a definite answer says that it cannot."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar
from urllib.parse import urlencode

import httpx
from pydantic import Field

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import is_loopback_url
from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup
from bazaarghost_dagster.platforms.twitch import helix, playback
from bazaarghost_dagster.platforms.twitch.calls import describe_failure, open_client
from bazaarghost_dagster.platforms.twitch.errors import TwitchAuthError, TwitchError
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from sfot.errors import ErrorKind
from sfot.settings_group import redirected

TIMEOUT_SECONDS = 5.0
OUTAGES_IN_A_ROW = 3
PACE_SECONDS = 0.2
OPENING_BYTES = 1024
GONE_FROM_TWITCH = "The VOD is gone from Twitch."

State = Literal["available", "unknown", "unavailable"]
Result = TypeVar("Result")


class YouTubeSettings(SettingsGroup):
    base_url: BaseUrl | None = Field(None, validation_alias="YOUTUBE_BASE_URL")


@dataclass(frozen=True)
class VideoRef:
    vod_id: str
    platform: str  # twitch, youtube or hls
    location: str  # the URL; not used for Twitch


@dataclass(frozen=True)
class Verdict:
    vod_id: str
    state: State
    reason: str
    auth_failed: bool = False


def check_videos(home: Home, videos: Sequence[VideoRef]) -> list[Verdict]:
    """One verdict for each video, in the same order."""
    twitch_ids = [video.vod_id for video in videos if video.platform == "twitch"]
    verdicts = [*_check_twitch(home, twitch_ids)] if twitch_ids else []
    verdicts += _check_links(home, [video for video in videos if video.platform != "twitch"])
    by_id = {verdict.vod_id: verdict for verdict in verdicts}
    return [by_id[video.vod_id] for video in videos]


class _Service:
    """Spaces out the calls to one service, and makes no more once it looks down."""

    def __init__(self, pace: float) -> None:
        self._pace = pace
        self._next_call = 0.0
        self._outages = 0
        self._down: TwitchError | None = None

    def ask(self, call: Callable[..., Result], *arguments: object) -> Result | TwitchError:
        if self._down:
            return self._down
        time.sleep(max(0.0, self._next_call - time.monotonic()))
        self._next_call = time.monotonic() + self._pace
        try:
            result = call(*arguments)
        except TwitchError as error:
            self._outages = self._outages + 1 if error.is_outage else 0
            if isinstance(error, TwitchAuthError):
                self._down = error
            elif self._outages == OUTAGES_IN_A_ROW:
                self._down = TwitchError(f"Not asked, after {OUTAGES_IN_A_ROW} failures in a row. {error}")
            return error
        self._outages = 0
        return result


def _unknown(vod_id: str, error: TwitchError) -> Verdict:
    return Verdict(vod_id, "unknown", str(error), auth_failed=isinstance(error, TwitchAuthError))


def _check_twitch(home: Home, ids: list[str]) -> Iterator[Verdict]:
    settings = home.settings(TwitchSettings)
    # One malformed id would make Helix refuse its whole batch.
    malformed = {each for each in ids if not re.fullmatch(r"[0-9]{1,18}", each)}
    yield from (Verdict(each, "unknown", "This is not the id of a Twitch VOD.") for each in malformed)
    ids = [each for each in ids if each not in malformed]
    if settings.has_credentials:
        settled = {verdict.vod_id: verdict for verdict in _missing_from_helix(home, settings, ids)}
        yield from settled.values()
        ids = [each for each in ids if each not in settled]
    yield from _check_playback(settings, ids)


def _missing_from_helix(home: Home, settings: TwitchSettings, ids: list[str]) -> Iterator[Verdict]:
    """A verdict for each video that Helix does not confirm."""
    service = _Service(pace=0)  # Helix's client keeps to the rate limit itself
    with helix.Helix(settings, home.folder("twitch") / "token.json", timeout=TIMEOUT_SECONDS) as client:
        for batch in helix.batches(ids, helix.BATCH):
            found = service.ask(client.videos, batch)
            if isinstance(found, TwitchError):
                yield from (_unknown(each, found) for each in batch)
            else:
                gone = set(batch).difference(video.id for video in found)
                yield from (Verdict(each, "unavailable", GONE_FROM_TWITCH) for each in gone)


def _check_playback(settings: TwitchSettings, ids: list[str]) -> Iterator[Verdict]:
    """If this check fails the verdict is unknown even for a VOD that exists, as that neither hides nor revives it."""
    gql, usher = _Service(pace=2 * PACE_SECONDS), _Service(pace=PACE_SECONDS)
    with open_client(settings.base_url, TIMEOUT_SECONDS) as client:

        def judge(vod_id: str, token: playback.Token | TwitchError | None) -> Verdict:
            if token is None and settings.has_credentials:
                return Verdict(vod_id, "unknown", "Helix has this VOD, but Twitch's GQL does not.")
            if token is None:
                return Verdict(vod_id, "unavailable", GONE_FROM_TWITCH)
            if isinstance(token, TwitchError):
                return _unknown(vod_id, token)
            if not token.is_unrestricted:
                restricted = usher.ask(playback.is_subscriber_only, client, settings, vod_id, token)
                if isinstance(restricted, TwitchError):
                    return _unknown(vod_id, restricted)
                if restricted:
                    return Verdict(vod_id, "unavailable", "The VOD is subscriber-only.")
            return Verdict(vod_id, "available", "Twitch plays it.")

        for batch in helix.batches(ids, playback.BATCH):
            tokens = gql.ask(playback.playback_tokens, client, settings, batch)
            yield from (judge(each, tokens if isinstance(tokens, TwitchError) else tokens[each]) for each in batch)


def _check_links(home: Home, videos: list[VideoRef]) -> Iterator[Verdict]:
    oembed = redirected("https://www.youtube.com/oembed", home.settings(YouTubeSettings).base_url)
    by_server: defaultdict[tuple[str, str], list[tuple[VideoRef, str]]] = defaultdict(list)
    for video in videos:
        query = urlencode({"format": "json", "url": video.location})
        url = f"{oembed}?{query}" if video.platform == "youtube" else video.location
        if server := re.match(r"(?i)https?://[^/?#]+", url):
            by_server[video.platform, server[0]].append((video, url))
        else:
            yield Verdict(video.vod_id, "unknown", "The video has no http:// or https:// address.")
    for (platform, origin), links in by_server.items():
        judge = _judge_youtube if platform == "youtube" else _judge_playlist
        service = _Service(pace=0 if is_loopback_url(origin) else PACE_SECONDS)
        with open_client(origin, TIMEOUT_SECONDS) as client:
            for video, url in links:
                reply = service.ask(_peek, client, url)
                yield _unknown(video.vod_id, reply) if isinstance(reply, TwitchError) else judge(video.vod_id, *reply)


def _peek(client: httpx.Client, url: str) -> tuple[int, str]:
    """The status and the opening of the body. Errors never quote the URL, which may hold a token."""
    opening, deadline = b"", time.monotonic() + TIMEOUT_SECONDS
    try:
        with client.stream("GET", url, follow_redirects=True) as response:
            for part in response.iter_bytes():
                opening += part
                if len(opening) >= OPENING_BYTES:
                    break
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("too slow")
    except (httpx.InvalidURL, httpx.TooManyRedirects, httpx.UnsupportedProtocol, ValueError):
        raise TwitchError("The video's address is malformed or redirects nowhere.", ErrorKind.API_4XX) from None
    except httpx.HTTPError as error:
        raise TwitchError(f"The video's server gave no answer: {describe_failure(error)}.", ErrorKind.NETWORK) from None
    if response.is_server_error or response.status_code == 429:
        raise TwitchError(f"The video's server answered HTTP {response.status_code}.")
    return response.status_code, opening[:OPENING_BYTES].decode("utf-8-sig", errors="replace").lstrip()


def _judge_youtube(vod_id: str, status: int, opening: str) -> Verdict:
    if status == 200 and opening.startswith("{"):
        return Verdict(vod_id, "available", "YouTube has it.")
    # oEmbed's own errors are plain text. A page is a bot check's or a proxy's, and says nothing of the video.
    if not opening.startswith("<"):
        if status == 401:
            return Verdict(vod_id, "available", "YouTube has it, with embedding disabled.")
        if status in (403, 404):
            return Verdict(vod_id, "unavailable", f"The video is {'private' if status == 403 else 'gone'}.")
    return Verdict(vod_id, "unknown", f"YouTube's oEmbed answered HTTP {status}, with nothing definite.")


def _judge_playlist(vod_id: str, status: int, opening: str) -> Verdict:
    if status == 200 and opening.startswith("#EXTM3U"):
        return Verdict(vod_id, "available", "Its playlist is served.")
    # Object stores answer 403 with this XML for what they lack. Any other 403 may be a firewall's.
    if status in (404, 410) or (status == 403 and "<Code>AccessDenied</Code>" in opening):
        return Verdict(vod_id, "unavailable", f"Its playlist is gone (HTTP {status}).")
    return Verdict(vod_id, "unknown", f"The video's server answered HTTP {status}, with no playlist.")
