"""Open a local video file, whose parts are played end to end if it has several."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

from sfot.errors import ErrorKind, SfotError
from sfot.media import mp4
from sfot.media.container import ContainerSource
from sfot.media.groups import Group
from sfot.records import Gap

MAX_PARTS = 500


class FileSource:
    """A `GroupSource` for the bytes that the file has now, however it grows."""

    def __init__(self, file: io.FileIO, label: str, stack: ExitStack) -> None:
        self.last_error: SfotError | None = None
        parts = mp4.parts(file)
        if len(parts) > MAX_PARTS:
            raise SfotError(ErrorKind.DECODE, f"{label} joins more than {MAX_PARTS} videos")
        self._parts = [
            stack.enter_context(closing(ContainerSource(partial(_Excerpt, file, ranges), label))) for ranges in parts
        ]
        self.first = self._parts[0]
        # A later part begins at its first picture, or each part's lead of audio would add to the times after it.
        self._leads = [0, *(part.first_picture for part in self._parts[1:])]
        lengths = (part.duration - lead for part, lead in zip(self._parts, self._leads, strict=True))
        self._starts = [0, *accumulate(lengths)]
        self.duration = self._starts[-1]

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]:
        return self.first.fetch_spans(start, end)

    def groups(self, start: float, end: float, *, ahead: bool = False, ordinary: bool = False) -> Iterator[Group | Gap]:
        for part, lead, (begins, ends) in zip(self._parts, self._leads, pairwise(self._starts), strict=True):
            if start + 1e-6 < ends and begins < end:
                zero = begins - lead
                for item in part.groups(max(start, begins) - zero, min(end, ends) - zero):
                    if isinstance(item, Gap):
                        self.last_error = part.last_error
                        yield replace(item, start=zero + item.start, end=zero + item.end)
                    else:
                        yield replace(item, times=[zero + time for time in item.times], end=zero + item.end)


class _Excerpt(io.RawIOBase):
    """Stretches of a file, read as one."""

    def __init__(self, file: io.FileIO, ranges: list[range]) -> None:
        self._file, self._ranges = file, ranges
        self._position = 0

    def read(self, size: int = -1) -> bytes:
        skip = self._position
        for stretch in self._ranges:
            if rest := stretch[skip:]:
                self._file.seek(rest.start)
                data = self._file.read(len(rest if size < 0 else rest[:size]))
                self._position += len(data)
                return data
            skip -= len(stretch)
        return b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, sum(map(len, self._ranges)))[whence])
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
