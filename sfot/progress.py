"""Progress lines, and the figures of cost that go into them and into a result."""

import os
import resource
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from sfot.output import OutputError
from sfot.records import Progress

INTERVAL_SECONDS = 1.0


def cpu_seconds() -> float:
    """Of this process and its finished children, such as Tesseract."""
    usages = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def peak_rss_mb() -> float:
    return _memory_mb("VmHWM")


def _memory_mb(figure: str) -> float:
    # getrusage would do for the peak, but on Linux it starts from the size of the process that launched us.
    with suppress(OSError, IndexError):
        return round(int(Path("/proc/self/status").read_bytes().split(f"{figure}:".encode())[1].split()[0]) / 1024, 1)
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 1024), 1)


class ProgressReporter:
    """Once entered, it reports from its own thread, so that a stalled download still shows a living worker."""

    def __init__(self, write: Callable[[Progress], None], chunk: str | None, start: float) -> None:
        self._write = write
        self._chunk = chunk
        self._start = self._position = start
        self._percent = 0.0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._keep_reporting, name="progress", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def advance(self, position: float, end: float) -> None:
        self._position = max(self._position, min(position, end))
        self._percent = 100 * (self._position - self._start) / (end - self._start)

    def report(self) -> None:
        progress = Progress(
            chunk=self._chunk,
            position=round(self._position, 3),
            percent=round(self._percent, 1),
            load=round(os.getloadavg()[0], 2),
            rss_mb=_memory_mb("VmRSS"),
        )
        self._write(progress)

    def _keep_reporting(self) -> None:
        with suppress(BrokenPipeError, OutputError):  # the main thread meets the same error at its next line
            while not self._done.wait(INTERVAL_SECONDS):
                self.report()
