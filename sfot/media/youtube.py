"""YouTube videos. yt-dlp finds the formats, and we read them by byte range, so only the window is fetched."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

from sfot.errors import ErrorKind, SfotError
from sfot.media.address import Address
from sfot.media.container import ContainerSource
from sfot.media.fragments import open_fragments
from sfot.media.groups import GroupSource
from sfot.media.hls import open_hls
from sfot.media.http import MAX_WAIT_SECONDS, Fetcher, HttpStatusError
from sfot.media.loader import Loader
from sfot.media.opened import SourceVideo, open_tracks
from sfot.media.ranged import RemoteFile, RemoteReader
from sfot.media.renditions import Rendition, by_preference
from sfot.media.youtube_answers import Answers, Info
from sfot.records import VideoInfo
from sfot.settings import Settings

_FILES, _PLAYLISTS = {"http", "https"}, {"m3u8", "m3u8_native"}
_BLOCK_SECONDS = 4
_KEPT = ("duration", "title", "channel_id", "channel", "release_timestamp", "timestamp", "upload_date", "http_headers")
_KEPT_OF_FORMAT = ("url", "protocol", "width", "height", "fps", "tbr", "vcodec", "has_drm", "http_headers")
_NOT_YET = {"is_live": "is still live", "is_upcoming": "has not begun", "post_live": "is still being processed"}

_answers: WeakKeyDictionary[Fetcher, Answers] = WeakKeyDictionary()  # a run has one fetcher


def open_youtube(
    address: Address, settings: Settings, fetcher: Fetcher, stack: ExitStack, *, afresh: bool
) -> SourceVideo:
    answers = _answers.setdefault(fetcher, Answers(settings))
    question = address.id or "", partial(_extract, address.location, settings, fetcher), fetcher.given_up
    found = answers.fresh(*question) if afresh else answers.recent(*question)
    resolve = partial(answers.renewed, *question)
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

    @cache
    def open_format(rendition: Rendition) -> tuple[GroupSource, float]:
        """With its duration."""

        def renew() -> str:
            same = (each.url for each in _renditions(resolve(), _FILES) if each.identity == rendition.identity)
            return next(same, rendition.url)

        if indexed := open_fragments(rendition, loader, renew, settings):
            return indexed
        block_bytes = min(max(int(rendition.bandwidth / 8 * _BLOCK_SECONDS), 1 << 16), 1 << 22)
        file = RemoteFile(rendition.url, block_bytes, loader, renew)
        source = ContainerSource(lambda: RemoteReader(file), f"YouTube's {rendition.name} format")
        return stack.enter_context(closing(source)), source.duration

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
    duration = round(max(open_format(scout)[1], open_format(reader)[1]), 3)
    tracks = open_tracks(scout, reader, files, lambda each: open_format(each)[0], lambda: duration, settings)
    return SourceVideo(replace(info, duration=duration), *tracks)


def _extract(location: str, settings: Settings, fetcher: Fetcher) -> Info:
    from sfot.media.youtube_dl import ask  # yt-dlp takes half a second to load, which a saved answer spares

    def question(client: Any) -> Info:
        found: Info = client.extract_info(location, download=False, process=False, ie_key="Youtube")
        return found | {"http_headers": {**client.params["http_headers"], **(found.get("http_headers") or {})}}

    try:
        found = ask(question, settings, fetcher)
    except HttpStatusError as error:
        error.transient = True  # only YouTube's own word condemns a video
        raise
    if state := _NOT_YET.get(found.get("live_status") or ""):
        raise SfotError(ErrorKind.UNAVAILABLE, f"the YouTube video {state}", transient=True)
    # Formats answer 403 until the advertisement that a viewer would be shown has had time to play.
    ready_at = max((each.get("available_at") or 0 for each in found["formats"]), default=0)
    time.sleep(min(max(0, ready_at - time.time()), MAX_WAIT_SECONDS))
    formats = [{key: each[key] for key in _KEPT_OF_FORMAT if key in each} for each in found["formats"]]
    return {key: found.get(key) for key in _KEPT} | {"formats": formats}


def _no_formats() -> SfotError:
    # Not a missing dependency for certain: it may be this one video.
    message = "yt-dlp found no video format: update it, and install Deno or Node.js"
    return SfotError(ErrorKind.API_5XX, message, transient=True)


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
