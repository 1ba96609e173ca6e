"""A remote file that FFmpeg can seek in, fetched in blocks by byte range."""

import io
from collections import OrderedDict
from collections.abc import Callable

from sfot.errors import ErrorKind, SfotError
from sfot.media.http import HttpStatusError
from sfot.media.loader import Loader

_KEPT_BYTES = 16_000_000


class RemoteFile:
    """`renew` gives a fresh URL, for when this one has expired."""

    def __init__(self, url: str, block_bytes: int, loader: Loader, renew: Callable[[], str]) -> None:
        self.url = url
        self._block_bytes = block_bytes
        self._loader = loader
        self._renew = renew
        self._may_renew = True
        self._blocks: OrderedDict[int, bytes] = OrderedDict()
        self.size = 0
        self._block(0)

    def read(self, offset: int, length: int) -> bytes:
        """At most to the end of the block."""
        if offset >= self.size:
            return b""
        index, within = divmod(offset, self._block_bytes)
        return self._block(index)[within : within + length]

    def _block(self, index: int) -> bytes:
        if index not in self._blocks:
            if len(self._blocks) * self._block_bytes >= _KEPT_BYTES:
                # The first block stays: each reader that is opened needs the header.
                del self._blocks[next(kept for kept in self._blocks if kept)]
            self._blocks[index] = self._download(index)
        self._blocks.move_to_end(index)
        return self._blocks[index]

    def _download(self, index: int) -> bytes:
        offset = index * self._block_bytes
        try:
            reply = self._loader.load(self.url, self._block_bytes, (offset, self._block_bytes))
        except HttpStatusError as error:
            if error.status not in {403, 410}:
                raise
            if not self._may_renew:
                error.transient = True  # the video exists, so it is this client that is being turned away
                raise
            self.url, self._may_renew = self._renew(), False
            return self._download(index)
        self._may_renew = True
        self.size = self.size or reply.total_size
        if len(reply.body) != min(self._block_bytes, self.size - offset):
            raise SfotError(
                ErrorKind.DECODE, "the server sent something other than the bytes asked for", transient=True
            )
        return reply.body


class RemoteReader(io.RawIOBase):
    """One position in a `RemoteFile`. An exception cannot cross FFmpeg, so the file seems to end and `check` raises."""

    def __init__(self, file: RemoteFile) -> None:
        self._file = file
        self._position = 0
        self._failure: BaseException | None = None

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def read(self, size: int = -1) -> bytes:
        try:
            data = b"" if self._failure else self._file.read(self._position, size if size >= 0 else self._file.size)
        except BaseException as error:
            self._failure, data = error, b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._file.size)[whence])
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
