"""One rendition's playlist, kept up to date as its video grows or moves."""

import time
from collections.abc import Callable

from sfot.errors import ErrorKind, SfotError
from sfot.media.http import HttpStatusError, shown
from sfot.media.loader import Loader
from sfot.media.playlist import MAX_PLAYLIST_BYTES, MediaPlaylist, continued, parse_playlist

_RESOLVE_SECONDS = 30  # at least so long between two askings for a new address
_HEADER_DRIFT_BYTES = 64  # Twitch rewrites the total length at the top, which moves what follows
_SAME_START_SECONDS = 0.5


class Listing:
    """`resolve` finds the video anew, with a fresh token, and gives this rendition's playlist."""

    def __init__(self, playlist: MediaPlaylist, loader: Loader, resolve: Callable[[], MediaPlaylist]) -> None:
        self.playlist = playlist
        self._loader = loader
        self._resolve = resolve
        self._resolved_at: float | None = None

    def refresh(self) -> None:
        if self.playlist.finished:
            return
        try:
            if longer := self._continued():
                self.playlist = longer
            else:
                reply = self._loader.load_once(self.playlist.url, MAX_PLAYLIST_BYTES)
                self._adopt(segments_only(parse_playlist(reply.body, reply.url), reply.url))
        except HttpStatusError as error:
            if error.transient or not self.resolve_again():
                raise

    def resolve_again(self) -> bool:
        """Tokens expire, and muting renames the playlist and its segments. False if it brought nothing."""
        if self._resolved_at is not None and time.monotonic() - self._resolved_at < _RESOLVE_SECONDS:
            return False
        self._resolved_at = time.monotonic()
        try:
            return self._adopt(self._resolve())
        except SfotError as error:
            if error.kind is ErrorKind.UNAVAILABLE:
                raise
            return False

    def _continued(self) -> MediaPlaylist | None:
        """Only the playlist's end is fetched and parsed: ten hours of it are 100 KB."""
        old = self.playlist
        if not old.last_entry:
            return None
        offset = max(0, old.size - len(old.last_entry) - _HEADER_DRIFT_BYTES)
        try:
            reply = self._loader.load_once(old.url, MAX_PLAYLIST_BYTES, (offset, MAX_PLAYLIST_BYTES - offset))
        except HttpStatusError as error:
            if error.status == 416:  # it has become shorter
                return None
            raise
        return continued(old, reply.body, reply.total_size)

    def _adopt(self, new: MediaPlaylist) -> bool:
        """Not one that is stale, cut or rearranged: its times are not the ones being scanned."""
        old = self.playlist
        pairs = zip(old.segments, new.segments, strict=False)
        if len(new.segments) < len(old.segments) or any(abs(a.start - b.start) > _SAME_START_SECONDS for a, b in pairs):
            return False
        self.playlist = new
        return True


def segments_only(playlist: object, url: str) -> MediaPlaylist:
    if not isinstance(playlist, MediaPlaylist):
        raise SfotError(ErrorKind.DECODE, f"{shown(url)} lists renditions where segments belong")
    return playlist
