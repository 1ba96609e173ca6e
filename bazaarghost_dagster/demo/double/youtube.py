"""YouTube: oEmbed, and the pages, player answers and files that yt-dlp reads."""

import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from bazaarghost_dagster.demo.double.messages import Request, Response, json_response

HOST, MEDIA_HOST = "www.youtube.com", "rr1.googlevideo.com"
State = Literal["public", "no_embed", "private", "removed"]
REFUSALS = {"no_embed": (401, b"Unauthorized"), "private": (403, b"Forbidden"), "removed": (404, b"Not Found")}
_PAGE_SIZE = 30


@dataclass
class YouTubeChannel:
    handle: str  # without its @
    name: str

    @property
    def id(self) -> str:
        return f"UC{self.handle:x<22}"


@dataclass
class YouTubeVideo:
    id: str
    title: str
    state: State = "public"
    channel: YouTubeChannel | None = None
    kind: Literal["upload", "short", "past_stream", "live"] = "upload"
    file: Path | None = None  # an MP4 of H.264 at 480p
    small_file: Path | None = None  # and the same at 240p
    seconds: int = 60
    published_at: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    @property
    def files(self) -> dict[int, Path]:
        """By height."""
        return {height: file for height, file in ((240, self.small_file), (480, self.file)) if file}

    @property
    def tab(self) -> str:
        return {"upload": "videos", "short": "shorts"}.get(self.kind, "streams")


class YouTube:
    def __init__(self) -> None:
        self.videos: dict[str, YouTubeVideo] = {}
        self.playlists: dict[str, tuple[YouTubeChannel, list[YouTubeVideo]]] = {}
        self.checks_for_bots = False

    def add(self, title: str, **details: Any) -> YouTubeVideo:
        video = YouTubeVideo(f"video{len(self.videos):06}", title, **details)
        self.videos[video.id] = video
        return video

    def __call__(self, request: Request) -> Response:
        if request.host == MEDIA_HOST:
            return Response(200, self.videos[request.get("id")].files[int(request.get("height"))], "video/mp4")
        if request.path == "/oembed":
            return self._oembed(request)
        if request.path == "/youtubei/v1/player":
            return json_response(self._player(json.loads(request.body)["videoId"]))
        if request.path == "/youtubei/v1/browse" and (token := json.loads(request.body).get("continuation")):
            items = self._page_of(*json.loads(token))
            actions = [{"appendContinuationItemsAction": {"continuationItems": items}}]
            return json_response({"onResponseReceivedActions": actions})
        if request.path == "/youtubei/v1/browse":
            return json_response(self._playlist_page(json.loads(request.body)["browseId"].removeprefix("VL")))
        if not (data := self._page_data(request)):
            return Response(404)
        return Response(200, f"<script>var ytInitialData = {json.dumps(data)};</script>".encode(), "text/html")

    def _oembed(self, request: Request) -> Response:
        if not (named := re.search(r"(?:[?&]v=|youtu\.be/)([\w-]{11})(?:$|[&?#])", request.get("url"))):
            return Response(400, b"Bad Request")
        video = self.videos.get(named[1], YouTubeVideo("", "", "removed"))
        if video.state in REFUSALS:
            return Response(*REFUSALS[video.state])
        return json_response({"type": "video", "version": "1.0", "provider_name": "YouTube", "title": video.title})

    def _player(self, video_id: str) -> dict[str, Any]:
        video, details = self.videos.get(video_id), {"videoId": video_id}
        if self.checks_for_bots:
            refusal = {"status": "LOGIN_REQUIRED", "reason": "Sign in to confirm you're not a bot"}
            return {"playabilityStatus": refusal, "videoDetails": details}
        if not (video and video.file and video.channel) or video.state in ("private", "removed"):
            return {"playabilityStatus": {"status": "ERROR", "reason": "Video unavailable"}, "videoDetails": details}
        owner = {"author": video.channel.name, "channelId": video.channel.id}
        return {
            "playabilityStatus": {"status": "OK"},
            "videoDetails": details | owner | {"title": video.title, "lengthSeconds": str(video.seconds)},
            "microformat": {"playerMicroformatRenderer": {"uploadDate": video.published_at.isoformat()}},
            "streamingData": {"adaptiveFormats": [_format(video, height) for height in video.files]},
        }

    def _page_data(self, request: Request) -> dict[str, Any] | None:
        if request.path == "/watch" and (video := self.videos.get(request.get("v"))) and video.channel:
            owner = {"owner": {"videoOwnerRenderer": {"title": {"simpleText": video.channel.name}}}}
            results = {"results": {"results": {"contents": [{"videoSecondaryInfoRenderer": owner}]}}}
            return {"contents": {"twoColumnWatchNextResults": results}}
        if request.path == "/playlist" and request.get("list") in self.playlists:
            return self._playlist_page(request.get("list"))
        name, _, tab = request.path.rpartition("/")
        channels = (video.channel for video in self.videos.values() if video.channel)
        named = (c for c in channels if name.lower() in (f"/@{c.handle}".lower(), f"/channel/{c.id}".lower()))
        return next((self._channel_page(each, tab) for each in named), None)

    def _playlist_page(self, playlist_id: str) -> dict[str, Any]:
        channel, videos = self.playlists[playlist_id]
        listed = {"playlistVideoListRenderer": {"contents": [{"playlistVideoRenderer": _entry(v)} for v in videos]}}
        content = {"sectionListRenderer": {"contents": [{"itemSectionRenderer": {"contents": [listed]}}]}}
        header = {"playlistHeaderRenderer": {"ownerText": _byline(channel)}}
        return _tabs({"content": content}) | {
            "header": header,
            "metadata": {"playlistMetadataRenderer": {"title": "Runs"}},
        }

    def _channel_page(self, channel: YouTubeChannel, tab: str) -> dict[str, Any]:
        """Asked for a tab that it lacks, a channel shows its home page."""
        items = self._page_of(channel.id, tab, 0)
        link = {
            "commandMetadata": {"webCommandMetadata": {"url": f"/@{channel.handle}/{tab if items else 'featured'}"}}
        }
        about = {
            "externalId": channel.id,
            "title": channel.name,
            "vanityChannelUrl": f"http://{HOST}/@{channel.handle}",
        }
        shown = {"endpoint": link, "content": {"richGridRenderer": {"contents": items}}}
        return _tabs(shown) | {"metadata": {"channelMetadataRenderer": about}}

    def _page_of(self, channel_id: str, tab: str, first: int) -> list[dict[str, Any]]:
        theirs = [v for v in self.videos.values() if v.channel and (v.channel.id, v.tab) == (channel_id, tab)]
        theirs.sort(key=lambda video: video.published_at, reverse=True)
        items = [{"richItemRenderer": {"content": {"videoRenderer": _entry(v)}}} for v in theirs[first:][:_PAGE_SIZE]]
        more = {"continuationCommand": {"token": json.dumps([channel_id, tab, first + _PAGE_SIZE])}}
        return [
            *items,
            *[{"continuationItemRenderer": {"continuationEndpoint": more}}] * (len(theirs) > first + _PAGE_SIZE),
        ]


def _format(video: YouTubeVideo, height: int) -> dict[str, Any]:
    return {
        "itag": {240: 133, 480: 135}[height],
        "mimeType": 'video/mp4; codecs="avc1.4d401e"',
        "width": round(height * 8 / 9) * 2,
        "height": height,
        "url": f"https://{MEDIA_HOST}/videoplayback?id={video.id}&height={height}",
        "bitrate": video.files[height].stat().st_size * 8 // video.seconds,
    }


def _tabs(selected: dict[str, Any]) -> dict[str, Any]:
    return {"contents": {"twoColumnBrowseResultsRenderer": {"tabs": [{"tabRenderer": {"selected": True, **selected}}]}}}


def _byline(channel: YouTubeChannel) -> dict[str, Any]:
    link = {"browseEndpoint": {"browseId": channel.id, "canonicalBaseUrl": f"/@{channel.handle}"}}
    return {"runs": [{"text": channel.name, "navigationEndpoint": link}]}


def _entry(video: YouTubeVideo) -> dict[str, Any]:
    style = {"live": "LIVE", "short": "SHORTS"}.get(video.kind, "DEFAULT")
    days = (datetime.now(UTC) - video.published_at).days
    return {
        "videoId": video.id,
        "title": {"simpleText": video.title},
        "publishedTimeText": {"simpleText": f"{'Streamed ' * (video.kind == 'past_stream')}{days} days ago"},
        "thumbnailOverlays": [{"thumbnailOverlayTimeStatusRenderer": {"style": style}}],
        "shortBylineText": video.channel and _byline(video.channel),
        "lengthSeconds": None if video.kind == "live" else str(video.seconds),
    }
