"""Write the worker's input, read its output, and account for the tasks it left unfinished."""

import signal
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from bazaarghost_dagster.base.worker import WorkerLog, parse_log
from bazaarghost_dagster.pipeline.scanning.runners.base import Event
from sfot.errors import ErrorKind, ExitStatus
from sfot.records import Failure, Record, Result, Task, to_line

_RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="type")])
_SHELL_CANNOT_RUN = (126, 127)

STOPPED = Failure(kind=ErrorKind.STOPPED, message="The worker stopped before this chunk.", transient=True)


def task_list(tasks: Sequence[Task]) -> bytes:
    """What `sfot run --chunks` reads."""
    return "".join(f"{to_line(task)}\n" for task in tasks).encode()


def parse_record(line: str | bytes) -> Record:
    """Raises `ValueError`, with a one-line cause, for anything but a line of `sfot run`."""
    try:
        return _RECORD.validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(str(part) for part in problem["loc"][1:])
        raise ValueError(f"{field}: {problem['msg']}" if field else problem["msg"]) from None


class TaskTracker:
    """Parses one worker's lines, and knows which of its tasks have no result yet.

    Without `trust_stops`, a result that says `stopped` does not count, and `close` decides what became of that task.
    """

    def __init__(self, tasks: Sequence[Task], *, trust_stops: bool = True) -> None:
        self._trust_stops = trust_stops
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
            if record.error and record.error.kind == ErrorKind.STOPPED and not self._trust_stops:
                return WorkerLog("info", f"{record.chunk}: {record.error.message}")
            del self._unfinished[record.chunk]
        else:
            self._last_error = ""  # The worker went on, so that error did not end it.
        return record

    def log(self, line: str) -> WorkerLog:
        entry = parse_log(line)
        if entry.level in ("error", "critical"):
            self._last_error = entry.message
        return entry

    def close(self, ending: int | Failure) -> Iterator[Result]:
        """Fail what is left, given the worker's exit status or a better explanation.

        Only the task that was being scanned is blamed, so that one bad chunk cannot use up the others' tries.
        """
        blame = ending if isinstance(ending, Failure) else self._cause(ending)
        for task in self._unfinished.values():
            yield Result.of(task, status="failed", error=blame)
            blame = STOPPED
        self._unfinished.clear()

    def _cause(self, exit_status: int) -> Failure:
        detail = f": {self._last_error}" if self._last_error else "."
        if exit_status in (ExitStatus.USAGE, ExitStatus.MISSING_DEPENDENCY, *_SHELL_CANNOT_RUN):
            return runner_failure(f"The worker cannot start{detail}")
        # A shell or a container engine reports a signal as 128 + its number; Python, as a negative status.
        number = -exit_status if exit_status < 0 else exit_status - 128
        killed = number in signal.valid_signals()
        how = f"was ended by signal {number}" if killed else f"exited with status {exit_status}"
        return worker_crash(f"The worker {how}{detail}")


def worker_crash(message: str) -> Failure:
    """Counts against the chunk, which may be the cause."""
    return Failure(kind=ErrorKind.INTERNAL, message=message, transient=True)


def runner_failure(message: str) -> Failure:
    """Does not count against the chunk: the runner rests and the operator is told."""
    return Failure(kind=ErrorKind.DEPENDENCY, message=message, transient=True)
