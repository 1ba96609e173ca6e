"""Usher, which hands out a VOD's master playlist, and the CDN, which serves what that names."""

import json
import re
from pathlib import Path
from urllib.parse import urljoin

from bazaarghost_dagster.demo.double.gql import sign
from bazaarghost_dagster.demo.double.media import MASTER, Playlist, Segment, read_playlist, variants
from bazaarghost_dagster.demo.double.messages import Request, Response, access_denied, json_response
from bazaarghost_dagster.demo.double.world import Mute, Vod, World

CDN_HOST = "cdn.example"
ENDLIST = "#EXT-X-ENDLIST"
MUTED_PLAYLIST = "index-muted-A1B2C3.m3u8"
SEGMENT_TYPES = {".ts": "video/mp2t", ".mp4": "video/mp4", ".m4s": "video/mp4"}


class Usher:
    def __init__(self, world: World) -> None:
        self._world = world

    def __call__(self, request: Request) -> Response:
        named = re.fullmatch(r"/vod/v2/(\d+)\.m3u8", request.path)
        vod = self._world.find_vod(named[1]) if named else None
        if not vod or not vod.media:
            return _usher_error(404, "not_found", "Can not find the VOD")
        token = request.get("nauth")
        if request.get("nauthsig") != sign(token) or json.loads(token).get("vod_id") != int(vod.id):
            return _usher_error(403, "bad_token", "Invalid token or signature")
        if vod.subscriber_only:
            return _usher_error(403, self._world.quirks.restricted_code, "Manifest is restricted")
        return _master(vod, vod.media, f"https://{CDN_HOST}/{vod.id}/")


class Cdn:
    def __init__(self, world: World) -> None:
        self._world = world

    def __call__(self, request: Request) -> Response:
        vod_id, _, name = request.path.removeprefix("/").partition("/")
        vod = self._world.find_vod(vod_id)
        if not vod or not vod.media or name.startswith("/") or ".." in name.split("/") or "\0" in name:
            return access_denied()
        if name == MASTER:
            return _master(vod, vod.media, "")
        path = vod.media / name
        beside = [variant.path for variant in variants(vod.media) if variant.path.parent == path.parent]
        if path.suffix != ".m3u8":
            return self._segment(vod, path, beside)
        if vod.playlist_renamed:
            return self._playlist(vod, beside[0]) if beside and path.name == MUTED_PLAYLIST else access_denied()
        return self._playlist(vod, path) if path.is_file() else access_denied()

    def _recorded(self, vod: Vod, playlist: Playlist) -> list[Segment]:
        return playlist.until(self._world.recorded_seconds(vod))

    def _playlist(self, vod: Vod, path: Path) -> Response:
        playlist = read_playlist(path)
        recorded, lines = self._recorded(vod, playlist), list(playlist.lines)
        for segment in recorded:
            if mute := _mute_over(vod, segment):
                lines[segment.line] = re.sub(r"(\.\w+)(\?|$)", rf"-{mute.listed_as}\1\2", segment.uri, count=1)
        if len(recorded) < len(playlist.segments):
            first = next((number for number, line in enumerate(lines) if line.startswith("#EXTINF")), 0)
            lines = [*lines[: recorded[-1].line + 1 if recorded else first], ENDLIST]
        if self._world.playlist_is_open(vod):
            lines = [line for line in lines if line.strip() != ENDLIST]
        return _playlist_response(lines)

    def _segment(self, vod: Vod, asked: Path, playlists: list[Path]) -> Response:
        path = asked if asked.is_file() else asked.with_name(asked.name.replace("-muted.", "."))
        if not path.is_file():
            return access_denied()
        playlist = read_playlist(playlists[0]) if playlists else Playlist([], [])
        segment = next((each for each in playlist.segments if each.uri.partition("?")[0] == path.name), None)
        muted = bool(segment and _mute_over(vod, segment))
        if muted != (path != asked) or (segment and segment not in self._recorded(vod, playlist)):
            return access_denied()
        return Response(200, path, SEGMENT_TYPES.get(path.suffix, "application/octet-stream"))


def _master(vod: Vod, folder: Path, folder_url: str) -> Response:
    master = read_playlist(folder / MASTER)
    lines = list(master.lines)
    for entry in master.segments:
        url = urljoin(folder_url, entry.uri)
        lines[entry.line] = urljoin(url, MUTED_PLAYLIST) if vod.playlist_renamed else url
    return _playlist_response(lines)


def _mute_over(vod: Vod, segment: Segment) -> Mute | None:
    return next((mute for mute in vod.mutes if mute.start < segment.end and segment.start < mute.end), None)


def _playlist_response(lines: list[str]) -> Response:
    return Response(200, "\n".join([*lines, ""]).encode(), "application/vnd.apple.mpegurl")


def _usher_error(status: int, code: str, message: str) -> Response:
    return json_response([{"type": "error", "error": message, "error_code": code}], status)
