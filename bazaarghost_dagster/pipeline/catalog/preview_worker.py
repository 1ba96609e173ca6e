"""One `sfot preview` on this machine, which stays warm from one streamer to the next."""

import subprocess
import tempfile
import threading
from contextlib import suppress

import psutil
from pydantic import TypeAdapter

from bazaarghost_dagster.base import worker
from bazaarghost_dagster.base.errors import GhostError, TransientError, error_for_status
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import local_environment, parse_log
from sfot.errors import exit_status_for
from sfot.records import Task, to_line
from sfot.samples import Sample

TIMEOUT_SECONDS = 900
_NICEST = 19
_SAMPLE = TypeAdapter(Sample)


class PreviewWorker:
    """It starts with the first sample, and again after it has died. It ends with its input, so with this process."""

    def __init__(self, home: Home, *, is_background: bool = False) -> None:
        self._home, self._is_background = home, is_background
        self._process: subprocess.Popen[bytes] | None = None

    def sample(self, task: Task) -> Sample:
        """Raises its failure, or the worker's."""
        process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        try:
            with suppress(BrokenPipeError):  # its log tells why it has ended
                process.stdin.write(f"{to_line(task)}\n".encode())
                process.stdin.flush()
            line = process.stdout.readline()
        finally:
            watchdog.cancel()
        if not line.endswith(b"\n"):
            raise self._failure(process.wait())
        sample = _SAMPLE.validate_json(line)
        if error := sample.result.error:
            raise error_for_status(exit_status_for(error.kind, transient=error.transient), error.message)
        return sample

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.communicate()
            self._log.close()

    def _start(self) -> "subprocess.Popen[bytes]":
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        self._process = process = subprocess.Popen(
            [*worker.COMMAND, "preview"],
            env=local_environment(self._home),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        if self._is_background:
            psutil.Process(process.pid).nice(_NICEST)  # so that it gets only the CPU that scans leave
        return process

    def _failure(self, status: int) -> GhostError:
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        self.close()
        if status > 0 and lines:
            return error_for_status(status, parse_log(lines[-1]).message)
        return TransientError(f"The worker was killed, or did not finish within {TIMEOUT_SECONDS} s.")
