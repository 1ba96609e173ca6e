"""The ports of a home's site, Dagster UI and console."""

import json
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from pydantic import Field

from bazaarghost_dagster.base.errors import AlreadyInUse, BadInput
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import LOOPBACK, free_port, listen
from bazaarghost_dagster.base.settings import SettingsGroup


class AddressSettings(SettingsGroup):
    host: str = LOOPBACK
    port: int | None = Field(default=None, ge=1, le=65535)
    ui_host: str = LOOPBACK
    ui_port: int | None = Field(default=None, ge=1, le=65535)
    console_host: str = LOOPBACK
    console_port: int | None = Field(default=None, ge=1, le=65535)


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @property
    def url(self) -> str:
        host = {"0.0.0.0": LOOPBACK, "::": "[::1]"}.get(self.host, f"[{self.host}]" if ":" in self.host else self.host)
        return f"http://{host}:{self.port}"


@contextmanager
def reserved_addresses(home: Home, port: int | None, ui_port: int | None) -> Iterator[dict[str, Address]]:
    """A port that was asked for must be free. Otherwise the home keeps its last one, or takes any that is free."""
    settings = home.settings(AddressSettings)
    hosts = {"site": settings.host, "dagster": settings.ui_host, "console": settings.console_host}
    wanted = {"site": port or settings.port, "dagster": ui_port or settings.ui_port, "console": settings.console_port}
    asked = {name: number for name, number in wanted.items() if number}
    if len(set(asked.values())) < len(asked):
        raise BadInput("Each service needs a port of its own.")
    path = home.folder(".") / "ports.json"
    preferred = json.loads(path.read_text()) if path.is_file() else {"site": 8000, "dagster": 3000, "console": 8001}
    with ExitStack() as held:
        ports = {name: _reserve(held, hosts[name], number) for name, number in asked.items()}
        for name, host in hosts.items():
            while name not in ports:
                with suppress(AlreadyInUse):
                    ports[name] = _reserve(held, host, preferred.pop(name, None) or free_port(0, host))
        with atomically(path) as temporary:
            temporary.write_text(json.dumps(ports))
        yield {name: Address(host, ports[name]) for name, host in hosts.items()}


def _reserve(held: ExitStack, host: str, port: int) -> int:
    """The service binds its port only later. Meanwhile the UDP port of that number tells other homes it is ours."""
    listen(port, host).close()
    token = held.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    try:
        token.bind((LOOPBACK, port))
    except OSError:
        raise AlreadyInUse(f"Port {port} is reserved, probably by another home: choose another.") from None
    if sys.platform == "linux":
        # Bound but not listening, it lets the service in, and keeps the system from giving the port to anyone else.
        holder = held.enter_context(socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((host, port))
    return port
