"""The interface that every way of running the worker implements."""

import logging
import threading
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sfot.records import Record, Task


@dataclass(frozen=True)
class WorkerLog:
    level: str
    message: str

    @property
    def level_number(self) -> int:
        return logging.getLevelNamesMapping().get(self.level.upper(), logging.INFO)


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
