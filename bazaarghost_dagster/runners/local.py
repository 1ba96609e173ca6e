"""Run the worker as a process on this machine."""

import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Sequence
from typing import IO

from bazaarghost_dagster.home import Home
from bazaarghost_dagster.runners.base import Event, WorkerLog
from bazaarghost_dagster.runners.lines import Transcript
from bazaarghost_dagster.runners.worker import COMMAND, local_environment
from sfot.records import Task, to_line

SILENCE_SECONDS = 900
_GRACE_SECONDS = 10

_Line = tuple[Callable[[str], Event], str]


class LocalRunner:
    def __init__(self, home: Home) -> None:
        self._home = home

    def run(self, tasks: Sequence[Task], cancelled: threading.Event) -> Generator[Event, None, None]:
        transcript = Transcript(tasks)
        lines: queue.Queue[_Line | None] = queue.Queue()
        with tempfile.TemporaryFile("w+") as task_file:
            task_file.writelines(f"{to_line(task)}\n" for task in tasks)
            task_file.seek(0)
            process = subprocess.Popen(
                [*COMMAND, "run", "--chunks", "-"],
                env=local_environment(self._home),
                stdin=task_file,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
            )
        for stream, reader in ((process.stdout, transcript.output), (process.stderr, transcript.log)):
            threading.Thread(target=_pump, args=(stream, reader, lines), daemon=True).start()
        try:
            open_streams, heard_at = 2, time.monotonic()
            while open_streams:
                if cancelled.is_set():
                    _stop(process)
                try:
                    line = lines.get(timeout=0.5)
                except queue.Empty:
                    if time.monotonic() - heard_at > SILENCE_SECONDS:
                        yield WorkerLog("error", f"The worker printed nothing for {SILENCE_SECONDS} s.")
                        process.kill()
                        heard_at = time.monotonic()
                    continue
                if line is None:
                    open_streams -= 1
                else:
                    parse, text = line
                    yield parse(text)
                heard_at = time.monotonic()
            yield from transcript.close(process.wait(), cancelled=cancelled.is_set())
        finally:
            _stop(process)


def _pump(stream: IO[str], parse: Callable[[str], Event], lines: "queue.Queue[_Line | None]") -> None:
    with stream:
        for text in stream:
            lines.put((parse, text))
    lines.put(None)


def _stop(process: "subprocess.Popen[str]") -> None:
    process.terminate()
    try:
        process.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
