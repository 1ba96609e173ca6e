"""The ports of a home's site, Dagster UI and console."""

import json
from dataclasses import dataclass

from pydantic import Field

from bazaarghost_dagster.errors import BadInput
from bazaarghost_dagster.files import atomically
from bazaarghost_dagster.home import Home
from bazaarghost_dagster.ports import LOOPBACK, free_port, listen
from bazaarghost_dagster.settings import SettingsGroup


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


def choose_addresses(home: Home, port: int | None, ui_port: int | None) -> dict[str, Address]:
    """A port that was asked for must be free. Otherwise the home keeps its last one, or takes any that is free."""
    settings = home.settings(AddressSettings)
    wanted = {
        "site": (settings.host, port or settings.port, 8000),
        "dagster": (settings.ui_host, ui_port or settings.ui_port, 3000),
        "console": (settings.console_host, settings.console_port, 8001),
    }
    asked = [number for _, number, _ in wanted.values() if number]
    if len(set(asked)) < len(asked):
        raise BadInput("Each service needs a port of its own.")
    path = home.path / "ports.json"
    last = json.loads(path.read_text()) if path.is_file() else {}
    chosen = {}
    for name, (host, number, usual) in wanted.items():
        if number:
            listen(number, host).close()
        preferred = last.get(name, usual)
        chosen[name] = Address(host, number or free_port(0 if preferred in asked else preferred, host))
    with atomically(home.folder(".") / path.name) as temporary:
        temporary.write_text(json.dumps({name: address.port for name, address in chosen.items()}))
    return chosen
