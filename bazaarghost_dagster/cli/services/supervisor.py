"""Keep a home's programs and its Postgres running."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

from bazaarghost_dagster.base import forking, processes
from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.files import last_lines
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import duration
from bazaarghost_dagster.cli.services.addresses import Address
from bazaarghost_dagster.cli.services.programs import Program, stages
from bazaarghost_dagster.orchestration.config import dagster_environment
from bazaarghost_dagster.pipeline.health.alerts.watching import alerting
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores.control import clock
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.postgres.connection import database_url

_START_SECONDS = 300
_WATCH_SECONDS = 3
_RESTART_SECONDS = 5
_LOG_BYTES = 20_000_000


class Supervisor:
    def __init__(self, home: Home, report: Callable[[str], None]) -> None:
        self._home, self._report = home, report
        self._database_url = database_url(home)
        self._running: dict[Program, tuple[psutil.Process, float]] = {}
        self._clock_offset = _clock_offset()

    def start(self, programs: Sequence[Program]) -> None:
        """Returns once they all accept connections."""
        for program in programs:
            self._launch(program)
        deadline = time.monotonic() + _START_SECONDS
        while waiting := [program for program in programs if not program.is_ready()]:
            ended = [program for program in programs if not processes.is_alive(self._running[program][0])]
            if failed := ended or (waiting if time.monotonic() > deadline else []):
                log, how = self._log(failed[0]), "" if ended else f" within {_START_SECONDS} s"
                raise TransientError(f"The {failed[0].name} did not start{how}. {log} ends: {last_lines(log, 3)}")
            time.sleep(0.2)

    def watch(self) -> None:
        """Restart whatever ends, until interrupted."""
        while True:
            time.sleep(_WATCH_SECONDS)
            restarts: list[Callable[[], None]] = [partial(self._keep_up, program) for program in self._running]
            for duty in (self._keep_postgres_up, self._follow_clock, *restarts, self._trim_logs):
                try:
                    duty()
                except (TransientError, OSError) as error:
                    self._report(str(error))
                    time.sleep(_RESTART_SECONDS)

    def stop(self) -> None:
        processes.stop(processes.services(self._home))
        processes.stop([process for process, _ in self._running.values()], grace_seconds=1)

    def _keep_postgres_up(self) -> None:
        url = database_url(self._home)
        if url != self._database_url:
            # The cluster came back on another port, and the programs were told the old one.
            processes.stop(processes.services(self._home))
            self._database_url = url

    def _follow_clock(self) -> None:
        """The daemon also keeps times in memory, so it must start afresh once the clock is put back."""
        offset = _clock_offset()
        if (step := self._clock_offset - offset) > clock.STEP_SECONDS:
            self._report(f"The clock was put back by {duration(step)}, so everything is started again.")
            processes.stop(processes.services(self._home))
            with open_control(self._home) as control:
                clock.end_waits(control, self._home.settings(SchedulingSettings).lease_seconds)
        self._clock_offset = offset

    def _keep_up(self, program: Program) -> None:
        process, started_at = self._running[program]
        if not processes.is_alive(process) and time.monotonic() - started_at > _RESTART_SECONDS:
            self._report(f"The {program.name} ended; starting it again.")
            self.start([program])

    def _trim_logs(self) -> None:
        """Copy and truncate, as the programs keep the files open."""
        for log in self._home.folder("logs").glob("*.log"):
            if log.stat().st_size > _LOG_BYTES:
                shutil.copyfile(log, log.with_suffix(".old"))
                log.write_bytes(b"")

    def _launch(self, program: Program) -> None:
        if program.forked_by:
            process = forking.fork(program.forked_by, program.name, program.command, self._log(program))
        else:
            process = self._spawn(program)
        self._running[program] = process, time.monotonic()

    def _spawn(self, program: Program) -> psutil.Process:
        # The settings are passed as they were checked at the start, so the config file is not read again.
        mark = {processes.SERVICE_MARK: str(self._home.path), "BAZAARGHOST_CONFIG": os.devnull}
        with self._log(program).open("ab") as log:
            return psutil.Popen(
                [sys.executable, "-P", "-m", *program.command],  # -P keeps the working folder off the import path.
                env=dagster_environment(self._home) | mark,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _log(self, program: Program) -> Path:
        return self._home.folder("logs") / f"{program.name}.log"


def _clock_offset() -> float:
    return time.time() - time.monotonic()


@contextmanager
def supervised(home: Home, addresses: Mapping[str, Address], report: Callable[[str], None]) -> Iterator[Supervisor]:
    """Start everything, and stop it when the block ends. Use it inside `processes.exclusively`."""
    supervisor = Supervisor(home, report)
    with open_control(home):
        pass  # A database that is not this home's is refused here, in its own words.
    # Not under the home, whose path may be too long for a socket's.
    with tempfile.TemporaryDirectory(prefix="bazaarghost-") as private_folder, alerting(home):
        try:
            for stage in stages(addresses, Path(private_folder)):
                supervisor.start(stage)
            yield supervisor
        finally:
            supervisor.stop()
