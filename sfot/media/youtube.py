"""YouTube videos. yt-dlp finds the formats, and we read them by byte range, so only the window is fetched."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sfot.errors import ErrorKind, SfotError
from sfot.media.container import ContainerSource
from sfot.media.hls import open_hls
from sfot.media.http import MAX_WAIT_SECONDS, Fetcher, HttpStatusError
from sfot.media.loader import Loader
from sfot.media.opened import SourceVideo
from sfot.media.ranged import RemoteFile, RemoteReader
from sfot.media.renditions import Rendition, by_preference
from sfot.media.track import SampledTrack
from sfot.records import VideoInfo
from sfot.settings import Settings
from sfot.settings_group import redirected

try:
    import yt_dlp
    from yt_dlp.networking import Request
    from yt_dlp.networking.exceptions import HTTPError, TransportError
except ImportError:
    raise SfotError(ErrorKind.DEPENDENCY, "YouTube needs yt-dlp: install bazaarghost[youtube]") from None

log = logging.getLogger(__name__)

Info = dict[str, Any]

_FILES, _PLAYLISTS = {"http", "https"}, {"m3u8", "m3u8_native"}
_BLOCK_SECONDS = 4
_NOT_YET = {"is_live": "is still live", "is_upcoming": "has not begun", "post_live": "is still being processed"}
_TURNED_AWAY = re.compile(r"not a bot|try again later|rate-limited|captcha|being blocked", re.I)
_NOT_BEGUN = re.compile(r"will begin|premieres? in|processing this video|live event has ended", re.I)
_GONE = re.compile(r"unavailable|not available|private|removed|terminated|members|your age|country|copyright|DRM", re.I)


def open_youtube(location: str, settings: Settings, fetcher: Fetcher, stack: ExitStack) -> SourceVideo:
    def resolve() -> Info:
        return _extract(location, settings, fetcher)

    found = resolve()
    info = VideoInfo(
        platform="youtube",
        duration=found.get("duration") or 0,
        finished=True,
        title=found.get("title"),
        started_at=_date(found),
        channel_id=found.get("channel_id"),
        channel_name=found.get("channel"),
    )
    # yt-dlp merges the general headers into each format's only while processing, which we skip.
    own: Info = next((each["http_headers"] for each in found["formats"] if each.get("http_headers")), {})
    loader = Loader(fetcher, base_url=settings.youtube_base_url, headers={**found["http_headers"], **own})

    def open_track(rendition: Rendition) -> tuple[str, ContainerSource]:
        def renew() -> str:
            same = (each.url for each in _renditions(resolve(), _FILES) if each.identity == rendition.identity)
            return next(same, rendition.url)

        block_bytes = min(max(int(rendition.bandwidth / 8 * _BLOCK_SECONDS), 1 << 16), 1 << 22)
        file = RemoteFile(rendition.url, block_bytes, loader, renew)
        source = ContainerSource(lambda: RemoteReader(file), f"YouTube's {rendition.name} format")
        return rendition.name, stack.enter_context(closing(source))

    files, playlists = _renditions(found, _FILES), _renditions(found, _PLAYLISTS)
    if not files and not playlists:
        raise _no_formats()
    # Without a JavaScript runtime the only whole file may be a small one, beside a full ladder of playlists.
    if by_preference(files + playlists, settings.rendition)[0].height not in {each.height for each in files}:
        unused = [playlists]
        video = open_hls(
            "youtube", lambda: unused.pop() if unused else _renditions(resolve(), _PLAYLISTS), loader, settings
        )
        return replace(video, info=replace(info, duration=video.duration))
    scout, reader = (by_preference(files, wanted)[0] for wanted in (settings.scout_rendition, settings.rendition))
    sources = {rendition: open_track(rendition) for rendition in dict.fromkeys((scout, reader))}
    duration = round(max(source.duration for _, source in sources.values()), 3)
    tracks = {each: SampledTrack(name, source, duration, settings) for each, (name, source) in sources.items()}
    return SourceVideo(replace(info, duration=duration), tracks[scout], tracks[reader])


class _Log:
    def debug(self, message: str) -> None:
        log.debug("yt-dlp: %s", re.sub(r"(https?://[^\s?]+)\?\S+", r"\1", message))

    warning = error = debug


def _extract(location: str, settings: Settings, fetcher: Fetcher) -> Info:
    failures: list[SfotError] = []  # yt-dlp gets past some failed requests, and then names no cause

    class Client(yt_dlp.YoutubeDL):  # type: ignore[misc]
        def urlopen(self, request: Any) -> Any:
            request = Request(request) if isinstance(request, str) else request.copy()
            original, request.url = request.url, redirected(request.url, settings.youtube_base_url)
            fetcher.wait_for_turn()
            try:
                response = super().urlopen(request)
            except HTTPError as error:
                failures.append(HttpStatusError(error.status, original))
                raise
            except TransportError as error:
                failures.append(fetcher.network_error(original, error))
                raise
            if response.url == request.url:
                response.url = original
            return response

    def attempt() -> Info:
        failures.clear()
        try:
            found: Info = client.extract_info(location, download=False, process=False, ie_key="Youtube")
        except yt_dlp.utils.YoutubeDLError as error:
            refusal = _refusal(str(error))
            if refusal or not failures:
                raise _Final(refusal or _unexplained(str(error))) from None
            raise failures[-1] from None
        return found

    options = {
        "logger": _Log(),
        "color": "never",
        "cachedir": False,
        "socket_timeout": settings.timeout,
        "extractor_retries": 0,
        "js_runtimes": {"deno": {}, "node": {}},
        "proxy": "",  # format URLs are bound to the address that asked for them
        "extractor_args": {"youtube": {"skip": ["dash", "translated_subs"]}},
    }
    with Client(options, auto_init=False) as client:
        client.get_info_extractor("Youtube")
        try:
            found = fetcher.retrying(attempt)
        except _Final as final:
            raise final.error from None
        found["http_headers"] = {**client.params["http_headers"], **(found.get("http_headers") or {})}
    if state := _NOT_YET.get(found.get("live_status") or ""):
        raise SfotError(ErrorKind.UNAVAILABLE, f"the YouTube video {state}", transient=True)
    # Formats answer 403 until the advertisement that a viewer would be shown has had time to play.
    ready_at = max((each.get("available_at") or 0 for each in found["formats"]), default=0)
    time.sleep(min(max(0, ready_at - time.time()), MAX_WAIT_SECONDS))
    return found


class _Final(Exception):
    """Carries an error past the retries: asking again within seconds would only prolong a block."""

    def __init__(self, error: SfotError) -> None:
        self.error = error


def _refusal(message: str) -> SfotError | None:
    reason = _reason(message)
    if _TURNED_AWAY.search(message):
        return SfotError(ErrorKind.API_4XX, f"YouTube is turning this address away for now: {reason}", transient=True)
    if _NOT_BEGUN.search(message):
        return SfotError(ErrorKind.UNAVAILABLE, f"the YouTube video is not ready: {reason}", transient=True)
    if _GONE.search(message) and "HTTP Error" not in message:
        return SfotError(ErrorKind.UNAVAILABLE, f"the YouTube video cannot be played: {reason}")
    return None


def _unexplained(message: str) -> SfotError:
    return SfotError(ErrorKind.API_5XX, f"yt-dlp failed, and may be out of date: {_reason(message)}", transient=True)


def _no_formats() -> SfotError:
    # Not a missing dependency for certain: it may be this one video.
    message = "yt-dlp found no video format: update it, and install Deno or Node.js"
    return SfotError(ErrorKind.API_5XX, message, transient=True)


def _reason(message: str) -> str:
    """yt-dlp's first sentence, without its prefix and its advice about its own command line."""
    return re.split(r"\. |; |\n", re.sub(r"^ERROR: (\[\w+\] [\w-]+: )?", "", message))[0][:200]


def _renditions(found: Info, protocols: set[str]) -> list[Rendition]:
    def usable() -> Iterator[Info]:
        for each in found["formats"]:
            has_video = each.get("vcodec") != "none" and each.get("height")
            if has_video and not each.get("has_drm") and each.get("protocol", "https") in protocols:
                yield each

    return [
        Rendition(
            url=each["url"],
            width=each.get("width") or each["height"],
            height=each["height"],
            fps=each.get("fps") or 0,
            bandwidth=(each.get("tbr") or 0) * 1000,
            codec=each.get("vcodec") or "",
        )
        for each in usable()
    ]


def _date(found: Info) -> str | None:
    if timestamp := found.get("release_timestamp") or found.get("timestamp"):
        return datetime.fromtimestamp(timestamp, UTC).isoformat()
    day = found.get("upload_date")
    return datetime.strptime(day, "%Y%m%d").replace(tzinfo=UTC).isoformat() if day else None
