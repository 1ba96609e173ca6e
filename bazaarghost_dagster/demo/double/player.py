"""What a browser sees of the double: a page that plays a VOD from a given second, and channel avatars."""

import html
import re
import shutil
import string
import tempfile
import threading
import zlib
from pathlib import Path

from bazaarghost_dagster.demo.double.media import variants
from bazaarghost_dagster.demo.double.messages import Request, Response
from bazaarghost_dagster.demo.double.world import Channel, World

WATCH_HOST = "www.twitch.tv"
EMBED_HOST = "player.twitch.tv"
AVATAR_HOST = "avatars.example"


def avatar_url(base_url: str, channel: Channel) -> str:
    return f"{base_url}/{AVATAR_HOST}/{channel.id}.svg"


def avatar(request: Request) -> Response:
    """A small ghost, in a colour that follows from the channel's id."""
    hue = zlib.crc32(request.path.encode()) % 360
    drawing = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 64 64" width="300" height="300">'
        f'<rect width="64" height="64" fill="hsl({hue} 48% 38%)"/>'
        f'<path d="M17 50V29a15 15 0 0 1 30 0v21l-5-4-5 4-5-4-5 4-5-4z" fill="hsl({hue} 70% 93%)"/>'
        f'<g fill="hsl({hue} 48% 22%)"><circle cx="26" cy="30" r="2.6"/><circle cx="38" cy="30" r="2.6"/></g></svg>'
    )
    return Response(200, drawing.encode(), "image/svg+xml")


class Player:
    def __init__(self, world: World) -> None:
        self._world = world
        self._lock = threading.Lock()
        self._scratch: Path | None = None
        self._remuxed: dict[Path, Path] = {}

    def __call__(self, request: Request) -> Response:
        embedded = request.host == EMBED_HOST
        named = re.fullmatch(r"/videos/(\d+)(\.mp4)?", request.path)
        vod = self._world.find_vod(named[1] if named else request.get("video").removeprefix("v"))
        if not vod or not vod.media or vod.subscriber_only:
            return _page(404, embedded, "Video unavailable", '<p class="screen">This video is unavailable.</p>', "")
        if named and named[2]:
            return Response(200, self._mp4(vod.media), "video/mp4")
        source = f"/{WATCH_HOST}/videos/{vod.id}.mp4#t={_seconds(request.get('time' if embedded else 't'))}"
        autoplay = "" if request.get("autoplay") == "false" else " autoplay"
        screen = f'<video class="screen" src="{source}" controls muted playsinline{autoplay}></video>'
        byline = f'<img src="{avatar_url("", vod.channel)}" alt=""> {html.escape(vod.channel.display_name)}'
        return _page(200, embedded, vod.title, screen, byline)

    def close(self) -> None:
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _mp4(self, folder: Path) -> Path:
        with self._lock:
            if folder not in self._remuxed:
                self._scratch = self._scratch or Path(tempfile.mkdtemp(prefix="twitch-double-"))
                target = self._scratch / f"{len(self._remuxed)}.mp4"
                _remux(max(variants(folder), key=lambda variant: variant.height).path, target)
                self._remuxed[folder] = target
            return self._remuxed[folder]


def _seconds(text: str) -> int:
    found = re.fullmatch(r"(?:(\d{1,9})h)?(?:(\d{1,9})m)?(?:(\d{1,9})s?)?", text)
    hours, minutes, seconds = map(int, found.groups("0")) if found else (0, 0, 0)
    return hours * 3600 + minutes * 60 + seconds


def _page(status: int, embedded: bool, title: str, screen: str, byline: str) -> Response:
    template = string.Template(Path(__file__).with_name("player.html").read_text(encoding="utf-8"))
    text = template.substitute(
        layout="embed" if embedded else "watch", title=html.escape(title), screen=screen, byline=byline
    )
    return Response(status, text.encode(), "text/html; charset=utf-8")


def _remux(playlist: Path, target: Path) -> None:
    """Copy a rendition into one MP4 that starts at zero, since not every browser plays HLS."""
    import av

    with (
        av.open(str(playlist), options={"live_start_index": "0"}) as source,
        av.open(str(target), "w", options={"movflags": "faststart"}) as output,
    ):
        video = source.streams.video[0]
        stream = output.add_stream_from_template(video)
        first = video.start_time or 0
        for packet in source.demux(video):
            if packet.pts is not None and packet.dts is not None:
                packet.pts, packet.dts, packet.stream = packet.pts - first, packet.dts - first, stream
                output.mux(packet)
