"""The interface that every way of running the worker implements."""

import threading
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import Any, Protocol

from bazaarghost_dagster.base.worker import WorkerLog
from sfot.records import Record, Task

Event = Record | WorkerLog
# Takes the lines of a running worker's standard output and of its log, and returns when both have ended.
ReadStreams = Callable[[Iterable[str], Iterable[str]], None]
# Takes an image, the task list, Docker's options and a reader. Runs the worker to its end, whatever its exit status.
LaunchContainer = Callable[[str, str, Mapping[str, Any], ReadStreams], None]


class Runner(Protocol):
    def run(self, tasks: Sequence[Task], cancelled: threading.Event) -> Generator[Event, None, None]:
        """Yield what the worker prints, with exactly one `Result` for each task however the worker ends.

        Setting `cancelled` or closing the generator stops the worker. Tasks it had not reached fail as `stopped`.
        """

    def check(self) -> None:
        """Raise a `GhostError` if a worker could not start."""

    def remove_orphan(self, name: str) -> None:
        """Remove the worker that a killed run left behind."""
