"""Where the worker's lines go."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from sfot.errors import ErrorKind, SfotError
from sfot.records import Record, Uploads, VideoInfo, to_line


class OutputError(SfotError):
    """Ends the whole run: no later chunk could be reported either."""


class Output:
    """Writes whole lines, from any thread, and flushes each."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._lock = threading.Lock()

    def write(self, record: Record | VideoInfo | Uploads) -> None:
        try:
            with self._lock:
                self._stream.write(to_line(record) + "\n")
                self._stream.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise OutputError(ErrorKind.INTERNAL, f"cannot write the output: {error.strerror}") from None


@contextmanager
def open_output(path: Path | None) -> Iterator[Output]:
    if path is None:
        yield Output(sys.stdout)
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        stream = path.open("w", encoding="utf-8")
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"cannot write to {path}: {error.strerror}") from None
    try:
        yield Output(stream)
    except BaseException:
        with suppress(OSError):  # closing would repeat the failed write
            stream.close()
        raise
    stream.close()
