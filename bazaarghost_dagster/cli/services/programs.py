"""The programs that `up` runs, in the order in which they must start."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import yaml

from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.cli.services.addresses import Address

# What several of the programs, or every run, would import. None may keep a thread, which a fork would lose.
SHARED_MODULES = (
    *("bazaarghost_dagster.definitions", "bazaarghost_dagster.orchestration.storage", "bazaarghost_dagster.cli.main"),
    *("dagster._cli", "dagster._grpc.server", "dagster._daemon.cli", "dagster_webserver.cli", "dagster_graphql.schema"),
    *("bazaarghost_dagster.apps.console.app", "bazaarghost_dagster.apps.site.app", "bazaarghost_dagster.apps.serving"),
    *("httpcore", "psycopg2.extras", "upath.core", "bazaarghost_dagster.orchestration.slow_watch"),
)
_QUIET = ("--log-level", "warning")


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str, ...]  # what follows `python -m`
    listens_on: Address | Path | None = None
    forked_by: Path | None = None  # the socket of `base.forking`

    def is_ready(self) -> bool:
        try:
            if isinstance(self.listens_on, Path):
                with socket.socket(socket.AF_UNIX) as probe:
                    probe.connect(str(self.listens_on))
            elif self.listens_on:
                socket.create_connection((self.listens_on.host, self.listens_on.port), timeout=1).close()
        except OSError:
            return False
        return True


def stages(addresses: Mapping[str, Address], private_folder: Path) -> list[list[Program]]:
    """Each stage needs the one before it to be ready."""
    # Left to load workspace.yaml themselves, the daemon and the UI would each keep a copy of the code, and the daemon
    # would import it afresh every minute. So one server loads it, and they are pointed at that.
    (entry,) = yaml.safe_load(bundled("workspace.yaml").read_text())["load_from"]
    location, code_socket = entry["python_module"], private_folder / "code"
    served = {"grpc_server": {"socket": str(code_socket), "location_name": location["location_name"]}}
    workspace = private_folder / "workspace.yaml"
    workspace.write_text(yaml.safe_dump({"load_from": [served]}))
    code = (
        *("--module-name", location["module_name"], "--location-name", location["location_name"]),
        *("--socket", str(code_socket), "--working-directory", str(private_folder), *_QUIET),
    )
    dagster = ("--workspace", str(workspace), *_QUIET)
    site, ui, console = addresses["site"], addresses["dagster"], addresses["console"]
    forks = private_folder / "forks"
    forked = partial(Program, forked_by=forks)
    return [
        [Program("launcher", ("bazaarghost_dagster.base.forking", str(forks), *SHARED_MODULES), forks)],
        [
            forked("code-server", ("bazaarghost_dagster.orchestration.code_server", *code), code_socket),
            forked("server", ("bazaarghost_dagster", "serve", *_listening(site)), site),
            forked("console", ("bazaarghost_dagster", "console", *_listening(console)), console),
        ],
        [
            forked("daemon", ("dagster._daemon", "run", *dagster)),
            forked("dagster-ui", ("dagster_webserver", *dagster, *_listening(ui)), ui),
        ],
    ]


def _listening(address: Address) -> tuple[str, ...]:
    return "--host", address.host, "--port", str(address.port)
