"""Run the daemon, the Dagster UI and the server, restarting whichever ends."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bazaarghost_dagster.bundle import bundled
from bazaarghost_dagster.errors import TransientError
from bazaarghost_dagster.home import Home
from bazaarghost_dagster.orchestration.instance import dagster_environment, open_instance
from bazaarghost_dagster.postgres.connection import database_url
from bazaarghost_dagster.services import registry
from bazaarghost_dagster.services.addresses import Address

_START_SECONDS = 300
_RESTART_SECONDS = 5
_LOG_BYTES = 20_000_000


@dataclass
class Service:
    name: str
    command: list[str]
    address: Address | None = None
    process: "subprocess.Popen[bytes] | None" = None
    started_at: float = 0


class Supervisor:
    """Use it in a `with` block, inside `registry.exclusively`."""

    def __init__(self, home: Home, addresses: Mapping[str, Address], report: Callable[[str], None]) -> None:
        self._home, self._report = home, report
        self._services = _services(addresses)
        self._database_url = database_url(home)
        self._dagster: dict[str, str] = {}

    def __enter__(self) -> "Supervisor":
        with open_instance(self._home):
            self._dagster = dagster_environment(self._home)
        for service in self._services:
            self._start(service)
        return self

    def __exit__(self, *_: object) -> None:
        registry.stop(registry.services(self._home))
        for service in self._services:
            if service.process:
                service.process.kill()
                service.process.wait()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        for service in self._services:
            while service.address and not _accepts_connections(service.address):
                if time.monotonic() > deadline or (service.process and service.process.poll() is not None):
                    raise TransientError(f"The {service.name} did not start; see {self._log(service)}.")
                time.sleep(0.2)

    def watch(self) -> None:
        """Runs until interrupted."""
        while True:
            time.sleep(1)
            self._keep_postgres_up()
            for service in self._services:
                status = service.process.poll() if service.process else None
                if status is not None and time.monotonic() - service.started_at > _RESTART_SECONDS:
                    self._report(f"The {service.name} ended with status {status}; starting it again.")
                    self._start(service)
                _trim(self._log(service))

    def _keep_postgres_up(self) -> None:
        try:
            url = database_url(self._home)
        except TransientError as error:
            self._report(str(error))
            return
        if url != self._database_url:
            # The cluster came back on another port, and Dagster's programs were told the old one.
            self._database_url, self._dagster = url, dagster_environment(self._home)
            registry.stop(registry.services(self._home))

    def _start(self, service: Service) -> None:
        environment = self._home.child_environment() | self._dagster | {registry.SERVICE_MARK: str(self._home.path)}
        with self._log(service).open("ab") as log:
            service.process = subprocess.Popen(
                service.command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        service.started_at = time.monotonic()

    def _log(self, service: Service) -> Path:
        return self._home.folder("logs") / f"{service.name}.log"


def _services(addresses: Mapping[str, Address]) -> list[Service]:
    def listening(address: Address) -> list[str]:
        return ["--host", address.host, "--port", str(address.port)]

    python = [sys.executable, "-P", "-m"]
    dagster = [
        "--workspace",
        str(bundled("workspace.yaml")),
        "--log-level",
        "warning",
        "--code-server-log-level",
        "warning",
    ]
    site, ui = addresses["site"], addresses["dagster"]
    return [
        Service("server", [*python, "bazaarghost_dagster", "serve", *listening(site)], site),
        Service("daemon", [*python, "dagster.daemon", "run", *dagster]),
        Service("dagster-ui", [*python, "dagster_webserver", *dagster, *listening(ui)], ui),
    ]


def _accepts_connections(address: Address) -> bool:
    try:
        with socket.create_connection((address.host, address.port), timeout=1):
            return True
    except OSError:
        return False


def _trim(log: Path) -> None:
    """Copy and truncate, as the service keeps the file open."""
    if log.is_file() and log.stat().st_size > _LOG_BYTES:
        shutil.copyfile(log, log.with_suffix(".old.log"))
        log.write_bytes(b"")
