"""One worker on this machine that takes chunks as they come, and follows each while it is recorded."""

import json
import queue
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from bazaarghost_dagster.base import worker
from bazaarghost_dagster.base.errors import TransientError, error_for_status
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import WorkerLog, local_environment, parse_log
from bazaarghost_dagster.pipeline.scanning.runners.base import Event
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import parse_record
from bazaarghost_dagster.pipeline.scanning.runners.worker_streams import GRACE_SECONDS
from sfot.records import Task, to_line


class WarmWorker:
    """It ends by itself once its input closes, so also when this process is killed."""

    def __init__(self, home: Home) -> None:
        self._lines: queue.SimpleQueue[tuple[Callable[[str], Event], str]] = queue.SimpleQueue()
        self._last_error = "no message"
        self._process = subprocess.Popen(
            [*worker.COMMAND, "run", "--chunks", "-", "--follow"],
            env=local_environment(home),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        streams = ((self._process.stdout, parse_record), (self._process.stderr, parse_log))
        self._readers = [threading.Thread(target=self._read, args=stream, daemon=True) for stream in streams]
        for reader in self._readers:
            reader.start()

    def follow(self, task: Task) -> None:
        self._send(to_line(task))

    def stop(self, task_id: str) -> None:
        self._send(json.dumps({"stop": task_id}))

    def events(self) -> Iterator[Event]:
        """What it has printed since the last call. Raises once it has ended."""
        has_ended = not any(reader.is_alive() for reader in self._readers)
        while not self._lines.empty():
            parse, line = self._lines.get()
            try:
                event = parse(line)
            except ValueError as error:
                event = WorkerLog("warning", f"Ignored a line of the worker's output: {error}")
            if isinstance(event, WorkerLog) and event.level in ("error", "critical"):
                self._last_error = event.message
            yield event
        if has_ended:
            status = self._process.wait()
            message = f"The live worker ended with status {status} ({self._last_error})."
            raise error_for_status(status, message) if status > 0 else TransientError(message)

    def close(self) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            assert self._process.stdin
            self._process.stdin.close()
            self._process.wait(GRACE_SECONDS)
        self._process.kill()
        self._process.wait()

    def _read(self, lines: Iterable[str], parse: Callable[[str], Event]) -> None:
        for line in lines:
            self._lines.put((parse, line))

    def _send(self, line: str) -> None:
        with suppress(BrokenPipeError):  # `events` tells why it has ended
            print(line, file=self._process.stdin, flush=True)
