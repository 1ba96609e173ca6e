"""Turn the two output streams of a worker on this machine, process or container, into events."""

import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.pipeline.scanning.runners.base import Event, ReadStreams
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import (
    STOPPED,
    TaskTracker,
    runner_failure,
    worker_crash,
)
from sfot.records import Failure, Progress, Task

SILENCE_SECONDS = 900
GRACE_SECONDS = 10


class Watchdog:
    """A worker reports progress every second even when it hangs, so only a new position counts as a sign of life."""

    def __init__(self) -> None:
        self._heard_at = time.monotonic()
        self._positions: dict[str | None, float] = {}

    def note(self, event: Event) -> None:
        if isinstance(event, Progress):
            if self._positions.get(event.chunk) == event.position:
                return
            self._positions[event.chunk] = event.position
        self._heard_at = time.monotonic()

    def failure(self) -> Failure | None:
        if time.monotonic() - self._heard_at < SILENCE_SECONDS:
            return None
        return worker_crash(f"The worker got no further for {SILENCE_SECONDS} s.")


def supervise(
    tasks: Sequence[Task],
    scan: Callable[[ReadStreams], int | Failure],
    stop: Callable[[], None],
    cancelled: threading.Event,
) -> Generator[Event, None, None]:
    """Call `scan` in a thread, and yield the events of the worker that it runs.

    `scan` returns the worker's exit status, or a better explanation. `stop` is called however this ends, maybe twice.
    """
    tracker, watchdog, stopped = TaskTracker(tasks), Watchdog(), False
    inbox: queue.Queue[Callable[[], Event] | int | Failure] = queue.Queue()

    def enqueue(lines: Iterable[str], parse: Callable[[str], Event]) -> None:
        for line in lines:
            inbox.put(partial(parse, line))  # parsed when taken, so that only one thread uses the tracker

    def read(output: Iterable[str], log: Iterable[str]) -> None:
        log_reader = threading.Thread(target=enqueue, args=(log, tracker.log), daemon=True)
        log_reader.start()
        enqueue(output, tracker.output)
        log_reader.join()

    def scan_and_report() -> None:
        try:
            inbox.put(scan(read))
        except GhostError as error:
            inbox.put(runner_failure(str(error)))
        except Exception as error:
            inbox.put(runner_failure(f"Running the worker failed with {type(error).__name__}: {error}"))

    scanner = threading.Thread(target=scan_and_report, daemon=True)
    scanner.start()
    try:
        while True:
            if cancelled.is_set() and not stopped:
                stop()
                scanner.join(2 * GRACE_SECONDS)
                stopped = True
            try:
                item = inbox.get(timeout=0.2)
            except queue.Empty:
                if not (ending := STOPPED if stopped else watchdog.failure()):
                    continue
                item = ending
            if not callable(item):
                yield from tracker.close(STOPPED if stopped else item)
                return
            yield (event := item())
            watchdog.note(event)
    finally:
        stop()
        scanner.join(2 * GRACE_SECONDS)


def whole_lines(pieces: Iterable[bytes]) -> Iterator[str]:
    """A container engine cuts long lines into pieces."""
    rest = b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        yield from (line.decode(errors="replace") for line in lines if line.strip())
    if rest.strip():
        yield rest.decode(errors="replace")
