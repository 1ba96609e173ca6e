"""Open any source as a `Video`. Each kind's libraries are imported only when it is met."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sfot.errors import ErrorKind, SfotError
from sfot.media.address import Address, parse_source
from sfot.media.files import FileSource
from sfot.media.hls import open_hls, resolve_url
from sfot.media.http import Fetcher
from sfot.media.loader import Loader
from sfot.media.opened import SourceVideo
from sfot.media.renditions import Rendition
from sfot.media.track import SampledTrack
from sfot.records import VideoInfo
from sfot.settings import Settings


@contextmanager
def open_video(source: str, settings: Settings, fetcher: Fetcher | None = None) -> Iterator[SourceVideo]:
    """Pass a `fetcher` to share connections, rate limits and YouTube's answers. Without one, all is asked afresh."""
    address = parse_source(source)
    with ExitStack() as stack:
        yield _open(
            address, settings, fetcher or stack.enter_context(closing(Fetcher(settings))), stack, afresh=not fetcher
        )


def _open(address: Address, settings: Settings, fetcher: Fetcher, stack: ExitStack, *, afresh: bool) -> SourceVideo:
    if address.platform == "twitch":
        from sfot.media.twitch import open_twitch

        return open_twitch(address.id or "", settings, fetcher)
    if address.platform == "youtube":
        from sfot.media.youtube import open_youtube

        return open_youtube(address, settings, fetcher, stack, afresh=afresh)
    if address.platform == "hls":
        loader = Loader(fetcher)
        return open_hls("hls", lambda: resolve_url(loader, address.location), loader, settings)
    return _open_file(Path(address.location), settings, fetcher, stack)


def _open_file(path: Path, settings: Settings, fetcher: Fetcher, stack: ExitStack) -> SourceVideo:
    if path.suffix.lower() in {".m3u8", ".m3u"}:
        _open_stream(path).close()
        loader = Loader(fetcher, is_remote=False)
        return open_hls("file", lambda: resolve_url(loader, path.as_uri()), loader, settings)
    source = FileSource(stack.enter_context(_open_stream(path)), str(path), stack)
    first = source.first
    info = VideoInfo(platform="file", duration=round(source.duration, 3), finished=True, title=first.title or path.stem)
    name = Rendition(url="", height=first.height, fps=first.fps).name
    track = SampledTrack(name, source, lambda: info.duration, settings)
    return SourceVideo(info, track, track)


def _open_stream(path: Path) -> io.FileIO:
    try:
        if not path.is_file():  # opening a pipe would block
            raise SfotError(ErrorKind.USAGE, f"{path} is not a file" if path.exists() else f"no such file: {path}")
        return io.FileIO(path)
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"cannot read {path}: {error.strerror}") from None
