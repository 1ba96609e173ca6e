"""The interface that every way of running the worker implements."""

import logging
import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Protocol

from sfot.records import Record, Task


@dataclass(frozen=True)
class WorkerLog:
    level: str
    message: str

    @property
    def level_number(self) -> int:
        return logging.getLevelNamesMapping().get(self.level.upper(), logging.INFO)


Event = Record | WorkerLog


class Runner(Protocol):
    def run(self, tasks: Sequence[Task], cancelled: threading.Event) -> Generator[Event, None, None]:
        """Yield what the worker prints, with exactly one `Result` for each task however the worker ends.

        Setting `cancelled` or closing the generator stops the worker. Tasks it had not reached fail as `stopped`.
        """
