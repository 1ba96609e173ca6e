"""One `sfot preview` on this machine, which stays warm from one streamer to the next."""

import time

import psutil
from pydantic import TypeAdapter

from bazaarghost_dagster.base.errors import GhostError, TransientError, error_for_status
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.warm_process import WarmProcess
from sfot.errors import exit_status_for
from sfot.records import Task, to_line
from sfot.samples import Sample

TIMEOUT_SECONDS = 900
_NICEST = 19
_SAMPLE = TypeAdapter(Sample)


class PreviewWorker:
    """It starts with the first sample, and again after it has died."""

    def __init__(self, home: Home, *, is_background: bool = False) -> None:
        self._home, self._is_background = home, is_background
        self._worker: WarmProcess[Sample] | None = None

    def sample(self, task: Task) -> Sample:
        """Raises its failure, or the worker's."""
        try:
            sample = self._ask(task)
        except GhostError:
            self.close()
            raise
        if error := sample.result.error:
            raise error_for_status(exit_status_for(error.kind, transient=error.transient), error.message)
        return sample

    def close(self) -> None:
        if self._worker:
            self._worker.close(grace_seconds=0)
        self._worker = None

    def _ask(self, task: Task) -> Sample:
        if not self._worker:
            self._worker = WarmProcess(self._home, ["preview"], _SAMPLE.validate_json)
            if self._is_background:
                psutil.Process(self._worker.process.pid).nice(_NICEST)  # so that it gets only the CPU that scans leave
        self._worker.send(to_line(task))
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (seconds_left := deadline - time.monotonic()) > 0:
            if isinstance(event := self._worker.next_event(seconds_left), Sample):
                return event
        raise TransientError(f"The worker did not finish within {TIMEOUT_SECONDS} s.")
