"""Read the worker's output, and account for the tasks it left unfinished."""

import json
import signal
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from bazaarghost_dagster.runners.base import Event, WorkerLog
from sfot import WORKER_VERSION
from sfot.errors import ErrorKind, ExitStatus
from sfot.records import Failure, Record, Result, Task

_RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="type")])


def parse_record(line: str | bytes) -> Record:
    """Raises `ValueError`, with a one-line cause, for anything but a line of `sfot run`."""
    try:
        return _RECORD.validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(str(part) for part in problem["loc"][1:])
        raise ValueError(f"{field}: {problem['msg']}" if field else problem["msg"]) from None


def parse_log(line: str) -> WorkerLog:
    try:
        entry = json.loads(line)
        return WorkerLog(str(entry["level"]).lower(), str(entry["message"]))
    except (ValueError, KeyError, TypeError):
        return WorkerLog("error", line.strip())


class Transcript:
    """Follows one worker through its tasks."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._unfinished = {task.id: task for task in tasks}
        self._last_error = ""

    def output(self, line: str) -> Event:
        try:
            record = parse_record(line)
        except ValueError as error:
            return WorkerLog("warning", f"Ignored a line of the worker's output: {error}")
        if record.chunk not in self._unfinished:
            return WorkerLog("warning", f"Ignored a line for {record.chunk}, which the worker was not scanning.")
        if isinstance(record, Result):
            del self._unfinished[record.chunk]
        return record

    def log(self, line: str) -> WorkerLog:
        entry = parse_log(line)
        if entry.level in ("error", "critical"):
            self._last_error = entry.message
        return entry

    def close(self, exit_status: int, *, cancelled: bool = False) -> Iterator[Result]:
        """Fail what is left. Only the task in hand is blamed, so that one bad chunk cannot use up the others' tries."""
        stopped = Failure(kind=ErrorKind.STOPPED, message="The worker stopped before this chunk.", transient=True)
        blame = stopped if cancelled else self._cause(exit_status)
        for task in self._unfinished.values():
            yield failed_result(task, blame)
            blame = stopped
        self._unfinished.clear()

    def _cause(self, exit_status: int) -> Failure:
        detail = f": {self._last_error}" if self._last_error else "."
        if exit_status in (ExitStatus.USAGE, ExitStatus.MISSING_DEPENDENCY):
            return Failure(kind=ErrorKind.DEPENDENCY, message=f"The worker cannot start{detail}", transient=True)
        # A shell or a container engine reports a signal as 128 + its number; Python, as a negative status.
        number = -exit_status if exit_status < 0 else exit_status - 128
        killed = number in signal.valid_signals()
        how = f"was ended by signal {number}" if killed else f"exited with status {exit_status}"
        return Failure(kind=ErrorKind.INTERNAL, message=f"The worker {how}{detail}", transient=True)


def failed_result(task: Task, failure: Failure) -> Result:
    return Result(
        chunk=task.id,
        status="failed",
        source=task.source,
        start=task.start,
        end=task.end,
        error=failure,
        worker_version=WORKER_VERSION,
    )
