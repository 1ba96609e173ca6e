"""An `sfot` command on this machine that stays running, and takes its tasks as lines."""

import queue
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Generic, TypeVar

from bazaarghost_dagster.base import worker
from bazaarghost_dagster.base.errors import TransientError, error_for_status
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import WorkerLog, local_environment, parse_log

Printed = TypeVar("Printed")


class WarmProcess(Generic[Printed]):
    """It ends by itself once its input closes, so also when this process is killed."""

    def __init__(self, home: Home, arguments: list[str], parse: Callable[[str], Printed]) -> None:
        self._events: queue.SimpleQueue[Printed | WorkerLog | None] = queue.SimpleQueue()  # None ends a stream
        self._open_streams, self._last_error = 2, "no message"
        self.process = subprocess.Popen(
            [*worker.COMMAND, *arguments],
            env=local_environment(home),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        for stream in ((self.process.stdout, parse), (self.process.stderr, parse_log)):
            threading.Thread(target=self._read, args=stream, daemon=True).start()

    def send(self, line: str) -> None:
        with suppress(BrokenPipeError):  # `next_event` tells why it has ended
            print(line, file=self.process.stdin, flush=True)

    def next_event(self, wait_seconds: float = 0) -> Printed | WorkerLog | None:
        """None if it has printed nothing more. Raises once it has ended."""
        while self._open_streams:
            try:
                event = self._events.get(timeout=wait_seconds)
            except queue.Empty:
                return None
            if isinstance(event, WorkerLog) and event.level in ("error", "critical"):
                self._last_error = event.message
            if event is not None:
                return event
            self._open_streams -= 1
        status = self.process.wait()
        message = f"The worker ended with status {status} ({self._last_error})."
        raise error_for_status(status, message) if status > 0 else TransientError(message)

    def close(self, grace_seconds: float = 10) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            assert self.process.stdin
            self.process.stdin.close()
            self.process.wait(grace_seconds)
        self.process.kill()
        self.process.wait()

    def _read(self, lines: IO[str], parse: Callable[[str], Printed | WorkerLog]) -> None:
        with lines:
            for line in lines:
                try:
                    self._events.put(parse(line))
                except ValueError as error:
                    self._events.put(WorkerLog("warning", f"Ignored a line of the worker's output: {error}"))
        self._events.put(None)
