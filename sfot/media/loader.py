"""Load the parts of one video."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sfot.errors import ErrorKind, SfotError
from sfot.media.http import Fetcher, HttpStatusError, Reply, Request


@dataclass(frozen=True)
class Loader:
    """A video is wholly remote or wholly local, so nothing that came over the network can name a local file."""

    fetcher: Fetcher
    is_remote: bool = True
    base_url: str | None = None
    headers: Mapping[str, str] | None = None
    refusals_pass: bool = False  # the video is known to exist, so it is this client that is being turned away

    def load(self, url: str, limit: int, byte_range: tuple[int, int] | None = None) -> Reply:
        return self.fetcher.retrying(lambda: self.load_once(url, limit, byte_range))

    def load_once(self, url: str, limit: int, byte_range: tuple[int, int] | None = None) -> Reply:
        if self.is_remote:
            try:
                return self.fetcher.get_once(Request(url, limit, byte_range, self.headers, self.base_url))
            except HttpStatusError as error:
                error.transient |= self.refusals_pass and error.status in {403, 410}
                raise
        parts = urlsplit(url)
        if parts.scheme != "file":
            raise SfotError(ErrorKind.DECODE, "a local playlist may only name local files: give the playlist's URL")
        return _read_file(url, Path(url2pathname(parts.path)), limit, byte_range)


def _read_file(url: str, path: Path, limit: int, byte_range: tuple[int, int] | None) -> Reply:
    try:
        if not path.is_file():
            raise SfotError(ErrorKind.DECODE, f"{path} is missing")
        size = path.stat().st_size
        offset, length = byte_range or (0, size)
        if length > limit:
            raise SfotError(ErrorKind.DECODE, f"{path} is larger than the limit of {limit / 1e6:g} MB")
        with path.open("rb") as stream:
            stream.seek(min(offset, size))
            return Reply(url, stream.read(length), size)
    except OSError as error:
        raise SfotError(ErrorKind.DECODE, f"cannot read {path}: {error.strerror}") from None
