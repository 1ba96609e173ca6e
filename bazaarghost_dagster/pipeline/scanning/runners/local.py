"""Run the worker as a process on this machine."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Generator, Sequence

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import COMMAND, call, local_environment
from bazaarghost_dagster.pipeline.scanning.runners.base import Event, ReadStreams
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import task_list
from bazaarghost_dagster.pipeline.scanning.runners.worker_streams import GRACE_SECONDS, supervise, whole_lines
from sfot.records import Task


class LocalRunner:
    def __init__(self, home: Home) -> None:
        self._home = home

    def run(self, tasks: Sequence[Task], cancelled: threading.Event) -> Generator[Event, None, None]:
        with tempfile.TemporaryFile() as task_file:
            task_file.write(task_list(tasks))
            task_file.seek(0)
            process = subprocess.Popen(
                [*COMMAND, "run", "--chunks", "-"],
                env=local_environment(self._home),
                stdin=task_file,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )

        def scan(read: ReadStreams) -> int:
            with process:
                read(whole_lines(process.stdout or ()), whole_lines(process.stderr or ()))
            return process.returncode

        def stop() -> None:
            process.terminate()
            try:
                process.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()

        yield from supervise(tasks, scan, stop, cancelled)

    def check(self) -> None:
        call(self._home, ["run", "--chunks", os.devnull], timeout=120)

    def remove_orphan(self, name: str) -> None:
        """There is none: a process ends by itself when the reader of its output has gone."""
