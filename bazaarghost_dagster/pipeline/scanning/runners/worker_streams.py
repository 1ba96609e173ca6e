"""Turn the two output streams of a worker on this machine, process or container, into events."""

import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence

from bazaarghost_dagster.pipeline.scanning.runners.base import Event
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import STOPPED, Transcript, crash
from sfot.records import Failure, Progress, Task

SILENCE_SECONDS = 900
GRACE_SECONDS = 10


class Pulse:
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
        return crash(f"The worker got no further for {SILENCE_SECONDS} s.")


class Follower:
    """One thread calls `read` and then `end`, while another takes the `events`."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._transcript = Transcript(tasks)
        self._heard: queue.Queue[tuple[Callable[[str], Event], str] | int | Failure] = queue.Queue()

    def read(self, output: Iterable[bytes], log: Iterable[bytes]) -> None:
        """Returns when both streams have ended."""
        log_reader = threading.Thread(target=self._read, args=(log, self._transcript.log), daemon=True)
        log_reader.start()
        self._read(output, self._transcript.output)
        log_reader.join()

    def end(self, ending: int | Failure) -> None:
        self._heard.put(ending)

    def events(self, stop: Callable[[], None], cancelled: threading.Event) -> Generator[Event, None, None]:
        """`stop` returns once the worker is gone. It is called however this ends, and may be called twice."""
        try:
            pulse, stopped = Pulse(), False
            while True:
                if cancelled.is_set() and not stopped:
                    stop()
                    stopped = True
                try:
                    heard = self._heard.get(timeout=0.2)
                except queue.Empty:
                    if not (ending := STOPPED if stopped else pulse.failure()):
                        continue
                    heard = ending
                if not isinstance(heard, tuple):
                    yield from self._transcript.close(STOPPED if stopped else heard)
                    return
                parse, line = heard
                yield (event := parse(line))
                pulse.note(event)
        finally:
            stop()

    def _read(self, stream: Iterable[bytes], parse: Callable[[str], Event]) -> None:
        for line in whole_lines(stream):
            self._heard.put((parse, line))


def whole_lines(pieces: Iterable[bytes]) -> Iterator[str]:
    """A container engine cuts long lines into pieces."""
    rest = b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        yield from (line.decode(errors="replace") for line in lines if line.strip())
    if rest.strip():
        yield rest.decode(errors="replace")
