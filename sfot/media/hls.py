"""Open an HLS video: choose its renditions and read their playlists."""

import logging
from collections.abc import Callable
from functools import cache, partial

from sfot.errors import ErrorKind, SfotError
from sfot.media.http import HttpStatusError, shown
from sfot.media.listing import Listing, segments_only
from sfot.media.loader import Loader
from sfot.media.opened import SourceVideo, open_tracks
from sfot.media.playlist import MAX_PLAYLIST_BYTES, MediaPlaylist, parse_playlist
from sfot.media.recording import Recording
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
    recording = Recording(ladder.listing(scout), ladder.listing(reader), loader.fetcher, settings.poll_seconds)
    url = ladder.listing(scout).playlist.url
    if recording.finished and not recording.duration:
        raise SfotError(ErrorKind.DECODE, f"{shown(url)} lists no segments")
    for rendition, error in ladder.failures.items():
        log.warning("passed over the rendition %s: %s", rendition.name, error)

    @cache
    def source(rendition: Rendition) -> SegmentSource:
        return SegmentSource(ladder.listing(rendition), recording, loader, settings.prefetch, rendition.bandwidth)

    usable = [each for each in ladder.renditions if each not in ladder.failures]
    tracks = open_tracks(scout, reader, usable, source, lambda: recording.duration, settings)
    info = VideoInfo(platform=platform, duration=round(recording.duration, 3), finished=recording.finished)
    is_broadcast = platform == "twitch" or (platform == "hls" and not ladder.listing(scout).playlist.is_whole_at_once)
    return SourceVideo(info, *tracks, recording, may_be_edited=not is_broadcast or "/highlight-" in url)


class _Ladder:
    def __init__(self, resolve: Resolve, loader: Loader) -> None:
        self._resolve = resolve
        self._loader = loader
        self.failures: dict[Rendition, SfotError] = {}
        top = resolve()
        self.renditions = top if isinstance(top, list) else [Rendition(url=top.url)]
        self._listings: dict[Rendition, Listing] = {}
        if isinstance(top, MediaPlaylist):
            self.listing(self.renditions[0], top)

    def choose(self, wanted: str, *, for_reading: bool = True) -> Rendition:
        """The best fit whose playlist loads."""
        errors: list[SfotError] = []
        for rendition in by_preference(self.renditions, wanted)[:MAX_RENDITIONS_TRIED]:
            if for_reading and rendition.height < LEGIBLE_HEIGHT and any(error.transient for error in errors):
                break  # better to try again later than to keep names read from a blur
            if rendition not in self.failures:
                try:
                    self.listing(rendition)
                    return rendition
                except SfotError as error:
                    if error.kind is ErrorKind.NETWORK:
                        raise
                    self.failures[rendition] = error
            errors.append(self.failures[rendition])
        raise max(errors, key=lambda error: error.transient)

    def listing(self, rendition: Rendition, loaded: MediaPlaylist | None = None) -> Listing:
        if rendition not in self._listings:
            playlist = loaded or self._load(rendition)
            self._listings[rendition] = Listing(playlist, self._loader, partial(self._reload, rendition))
        return self._listings[rendition]

    def _load(self, rendition: Rendition) -> MediaPlaylist:
        return segments_only(load_playlist(self._loader, rendition.url), rendition.url)

    def _reload(self, rendition: Rendition) -> MediaPlaylist:
        top = self._resolve()
        if isinstance(top, MediaPlaylist):
            return top
        same = [candidate for candidate in top if candidate.identity == rendition.identity]
        return self._load(min(same, key=lambda found: abs(found.bandwidth - rendition.bandwidth), default=rendition))
