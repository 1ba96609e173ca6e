"""Know which processes a home has running, so that `down` stops those and no others."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil

from bazaarghost_dagster.base.errors import AlreadyInUse
from bazaarghost_dagster.base.home import Home

# Dagster's runs outlive the programs that started them, so services and their descendants are found by this mark.
# It has no settings prefix, since workers are given an environment without those.
SERVICE_MARK = "SERVICE_OF_BAZAARGHOST_HOME"
RUNNING_LOCK = "up"
_PREFIX = "process-"
_GRACE_SECONDS = 20


@contextmanager
def registered(home: Home) -> Iterator[None]:
    """The lock proves that the process id in its name is still this command's."""
    name = f"{_PREFIX}{os.getpid()}"
    try:
        with home.lock(name):
            yield
    finally:
        (home.path / "locks" / name).unlink(missing_ok=True)


@contextmanager
def exclusively(home: Home) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(home.lock(RUNNING_LOCK, wait=False))
        except BlockingIOError:
            raise AlreadyInUse(f"{home.path} is already running: `bazaarghost down` stops it.") from None
        # Whatever a killed supervisor left behind would hold the ports, or be a second daemon.
        stop(services(home))
        yield


def commands(home: Home) -> list[psutil.Process]:
    found = []
    for path in (home.path / "locks").glob(f"{_PREFIX}*"):
        with suppress(psutil.NoSuchProcess):
            if home.is_locked(path.name):
                found.append(psutil.Process(int(path.name.removeprefix(_PREFIX))))
    return [process for process in found if process.pid != os.getpid()]


def services(home: Home) -> list[psutil.Process]:
    processes = psutil.process_iter(["environ"])
    return [process for process in processes if (process.info["environ"] or {}).get(SERVICE_MARK) == str(home.path)]


def stop(processes: list[psutil.Process], grace_seconds: float = _GRACE_SECONDS) -> None:
    """Ask, wait, and then insist."""
    for insist in (False, True):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill() if insist else process.terminate()
        deadline = time.monotonic() + grace_seconds
        while (processes := [process for process in processes if is_alive(process)]) and time.monotonic() < deadline:
            time.sleep(0.1)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
