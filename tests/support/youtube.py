"""A stand-in for YouTube's playback side, for the real yt-dlp: the player API and files served by byte range."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest

VIDEO_ID = "aBcDeFgHiJk"
MEDIA_HOST = "media.example"
OWNER = {"videoSecondaryInfoRenderer": {"owner": {"videoOwnerRenderer": {"title": {"simpleText": "Ghost TV"}}}}}
PAGE_DATA = {"contents": {"twoColumnWatchNextResults": {"results": {"results": {"contents": [OWNER]}}}}}
WATCH_PAGE = f"<html><script>var ytInitialData = {json.dumps(PAGE_DATA)};</script></html>"


@dataclass
class Format:
    itag: int
    content: bytes
    height: int
    mime_type: str = 'video/mp4; codecs="avc1.4d401e"'


@dataclass
class YouTubeDouble:
    """Plays one video, `VIDEO_ID`. Requests come as `<base_url>/<original host><path>`."""

    base_url: str = ""
    seconds: int = 0
    formats: list[Format] = field(default_factory=list)
    hls_folder: object = None
    details: dict = field(default_factory=dict)
    refusal: tuple[str, str] | None = None  # the playability status and its reason
    api_status: int = 200
    url_generation: int = 0  # raise it to expire every URL handed out
    refuses_media: bool = False
    extractions: int = 0
    broken_bytes: range = range(0)  # a range that starts in here gets a 503
    served: list[tuple[int, int]] = field(default_factory=list)  # itag and bytes
    media_headers: list[dict] = field(default_factory=list)  # of each request to the media host

    def answer(self, host, path, query, wanted_range):
        if host == MEDIA_HOST and path == "videoplayback":
            return self._media(int(query["itag"][0]), int(query["expire"][0]), wanted_range)
        if host == MEDIA_HOST and self.hls_folder and (self.hls_folder / path).is_file():
            return 200, {}, (self.hls_folder / path).read_bytes()
        self.extractions += path == "watch"
        if self.api_status != 200:
            return self.api_status, {}, b"error"
        if path == "youtubei/v1/player":
            return 200, {"Content-Type": "application/json"}, json.dumps(self._player_response()).encode()
        return (200, {"Content-Type": "text/html"}, WATCH_PAGE.encode()) if path == "watch" else (404, {}, b"")

    def _player_response(self):
        details = {"videoId": VIDEO_ID, "title": "Ten wins", "lengthSeconds": str(self.seconds), "author": "Ghost TV"}
        details |= {"channelId": "UC" + "x" * 22, **self.details}
        if self.refusal:
            status, reason = self.refusal
            return {"playabilityStatus": {"status": status, "reason": reason}, "videoDetails": {"videoId": VIDEO_ID}}
        streaming = {"adaptiveFormats": [self._describe(each) for each in self.formats]}
        if self.hls_folder:
            streaming["hlsManifestUrl"] = f"https://{MEDIA_HOST}/master.m3u8"
        return {
            "playabilityStatus": {"status": "OK"},
            "videoDetails": details,
            "microformat": {"playerMicroformatRenderer": {"uploadDate": "2026-03-01T10:00:00-08:00"}},
            "streamingData": streaming,
        }

    def _describe(self, each):
        size = {"width": each.height * 16 // 9, "height": each.height, "fps": 10} if each.height else {}
        return size | {
            "itag": each.itag,
            "url": f"https://{MEDIA_HOST}/videoplayback?itag={each.itag}&expire={self.url_generation}",
            "mimeType": each.mime_type,
            "bitrate": len(each.content) * 8 // self.seconds,
            "contentLength": str(len(each.content)),
            "approxDurationMs": str(self.seconds * 1000),
        }

    def _media(self, itag, generation, wanted_range):
        content = next(each.content for each in self.formats if each.itag == itag)
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", wanted_range).groups())
        is_refused = self.refuses_media or generation != self.url_generation
        if is_refused or first in self.broken_bytes:
            return (403 if is_refused else 503), {}, b""
        body = content[first : last + 1]
        self.served.append((itag, len(body)))
        return 206, {"Content-Range": f"bytes {first}-{first + len(body) - 1}/{len(content)}"}, body


@pytest.fixture
def youtube():
    double = YouTubeDouble()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            target, _, query = self.path.partition("?")
            host, _, path = target.removeprefix("/").partition("/")
            if host == MEDIA_HOST:
                double.media_headers.append(dict(self.headers))
            status, headers, body = double.answer(host, path, parse_qs(query), self.headers.get("Range", ""))
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        double.base_url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield double
        server.shutdown()
