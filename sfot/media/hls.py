"""Open an HLS video: choose its renditions and read their playlists."""

import logging
from collections.abc import Callable
from functools import cache, partial

from sfot.errors import ErrorKind, SfotError
from sfot.media.http import HttpStatusError, shown
from sfot.media.loader import Loader
from sfot.media.opened import SourceVideo, open_tracks
from sfot.media.playlist import MAX_PLAYLIST_BYTES, MediaPlaylist, parse_playlist
from sfot.media.renditions import LEGIBLE_HEIGHT, MAX_RENDITIONS_TRIED, Rendition, by_preference
from sfot.media.segments import SegmentSource
from sfot.records import Platform, VideoInfo
from sfot.settings import Settings

log = logging.getLogger(__name__)

Resolve = Callable[[], list[Rendition] | MediaPlaylist]


def load_playlist(loader: Loader, url: str) -> list[Rendition] | MediaPlaylist:
    reply = loader.load(url, MAX_PLAYLIST_BYTES)
    return parse_playlist(reply.body, reply.url)


def resolve_url(loader: Loader, url: str) -> list[Rendition] | MediaPlaylist:
    try:
        return load_playlist(loader, url)
    except HttpStatusError as error:
        if error.status in {403, 404, 410}:
            raise SfotError(ErrorKind.UNAVAILABLE, f"the video is missing or private: {error}") from None
        raise


def open_hls(platform: Platform, resolve: Resolve, loader: Loader, settings: Settings) -> SourceVideo:
    """`resolve` gives the top playlist, and is called again when segments go missing."""
    ladder = _Ladder(resolve, loader)
    scout, reader = ladder.choose(settings.scout_rendition, for_reading=False), ladder.choose(settings.rendition)
    playlists = [ladder.playlist(scout), ladder.playlist(reader)]
    finished = all(playlist.finished for playlist in playlists)
    # While recording, renditions grow one after the other; once finished, a short one has lost its end.
    duration = (max if finished else min)(playlist.duration for playlist in playlists)
    if finished and not duration:
        raise SfotError(ErrorKind.DECODE, f"{shown(playlists[0].url)} lists no segments")
    for rendition, error in ladder.failures.items():
        log.warning("passed over the rendition %s: %s", rendition.name, error)
    source = cache(partial(ladder.source, prefetch=settings.prefetch))
    usable = [each for each in ladder.renditions if each not in ladder.failures]
    tracks = open_tracks(scout, reader, usable, source, duration, settings)
    info = VideoInfo(platform=platform, duration=round(duration, 3), finished=finished)
    cuts = tuple(segment.start for segment in playlists[0].segments if segment.discontinuity)
    may_be_edited = platform not in ("twitch", "hls") or "/highlight-" in playlists[0].url
    return SourceVideo(info, *tracks, cuts, may_be_edited)


class _Ladder:
    def __init__(self, resolve: Resolve, loader: Loader) -> None:
        self._resolve = resolve
        self._loader = loader
        self.failures: dict[Rendition, SfotError] = {}
        top = resolve()
        self._playlists = {Rendition(url=top.url): top} if isinstance(top, MediaPlaylist) else {}
        self.renditions = top if isinstance(top, list) else list(self._playlists)

    def choose(self, wanted: str, *, for_reading: bool = True) -> Rendition:
        """The best fit whose playlist loads."""
        errors: list[SfotError] = []
        for rendition in by_preference(self.renditions, wanted)[:MAX_RENDITIONS_TRIED]:
            if for_reading and rendition.height < LEGIBLE_HEIGHT and any(error.transient for error in errors):
                break  # better to try again later than to keep names read from a blur
            if rendition not in self.failures:
                try:
                    self.playlist(rendition)
                    return rendition
                except SfotError as error:
                    if error.kind is ErrorKind.NETWORK:
                        raise
                    self.failures[rendition] = error
            errors.append(self.failures[rendition])
        raise max(errors, key=lambda error: error.transient)

    def playlist(self, rendition: Rendition) -> MediaPlaylist:
        if rendition not in self._playlists:
            self._playlists[rendition] = self._load(rendition)
        return self._playlists[rendition]

    def source(self, rendition: Rendition, prefetch: int) -> SegmentSource:
        reload = partial(self._reload, rendition)
        return SegmentSource(self.playlist(rendition), self._loader, reload, prefetch, rendition.bandwidth)

    def _load(self, rendition: Rendition) -> MediaPlaylist:
        playlist = load_playlist(self._loader, rendition.url)
        if not isinstance(playlist, MediaPlaylist):
            raise SfotError(ErrorKind.DECODE, f"{shown(rendition.url)} lists renditions where segments belong")
        return playlist

    def _reload(self, rendition: Rendition) -> MediaPlaylist:
        top = self._resolve()
        if isinstance(top, MediaPlaylist):
            return top
        same = [candidate for candidate in top if candidate.identity == rendition.identity]
        return self._load(min(same, key=lambda found: abs(found.bandwidth - rendition.bandwidth), default=rendition))
