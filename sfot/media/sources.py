"""Open any source as a `Video`. Each kind's libraries are imported only when it is met."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sfot.errors import ErrorKind, SfotError
from sfot.media.address import parse_source
from sfot.media.container import ContainerSource, open_file
from sfot.media.hls import open_hls, resolve_url
from sfot.media.http import Fetcher
from sfot.media.loader import Loader
from sfot.media.opened import SourceVideo
from sfot.media.renditions import Rendition
from sfot.media.track import SampledTrack
from sfot.records import VideoInfo
from sfot.settings import Settings

__all__ = ["SourceVideo", "open_video"]


@contextmanager
def open_video(source: str, settings: Settings, fetcher: Fetcher | None = None) -> Iterator[SourceVideo]:
    """Pass a `fetcher` to share connections and rate limits between videos."""
    address = parse_source(source)
    with ExitStack() as stack:
        fetcher = fetcher or stack.enter_context(closing(Fetcher(settings)))
        if address.platform == "hls":
            loader = Loader(fetcher)
            yield open_hls("hls", lambda: resolve_url(loader, address.location), loader, settings)
        elif address.platform == "file":
            yield _open_file(Path(address.location), settings, fetcher, stack)


def _open_file(path: Path, settings: Settings, fetcher: Fetcher, stack: ExitStack) -> SourceVideo:
    try:
        if not path.is_file():
            raise SfotError(ErrorKind.USAGE, f"{path} is not a file" if path.exists() else f"no such file: {path}")
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"cannot read {path}: {error.strerror}") from None
    if path.suffix.lower() in {".m3u8", ".m3u"}:
        loader = Loader(fetcher, is_remote=False)
        return open_hls("file", lambda: resolve_url(loader, path.as_uri()), loader, settings)
    source = ContainerSource(lambda: stack.enter_context(open_file(path)), str(path))
    name = Rendition(url="", height=source.height, fps=source.fps).name
    track = SampledTrack(name, source, source.duration, settings)
    title = source.metadata.get("title") or path.stem
    return SourceVideo(
        VideoInfo(platform="file", duration=round(source.duration, 3), finished=True, title=title), track, track
    )
