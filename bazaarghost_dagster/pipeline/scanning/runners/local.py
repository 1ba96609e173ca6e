"""Run the worker as a process on this machine."""

import subprocess
import tempfile
import threading
from collections.abc import Generator, Sequence

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.runners.base import Event
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import task_list
from bazaarghost_dagster.pipeline.scanning.runners.worker_streams import GRACE_SECONDS, Follower
from bazaarghost_dagster.pipeline.worker import COMMAND, local_environment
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
        follower = Follower(tasks)

        def attend() -> None:
            with process:
                follower.read(process.stdout or (), process.stderr or ())
            follower.end(process.returncode)

        def stop() -> None:
            process.terminate()
            try:
                process.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
            attendant.join(GRACE_SECONDS)

        attendant = threading.Thread(target=attend, daemon=True)
        attendant.start()
        yield from follower.events(stop, cancelled)
