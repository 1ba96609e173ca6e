"""The folder that holds all local state, and the settings that go with it."""

import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import platformdirs

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.settings import SettingsGroup
from sfot.text import read_config

Group = TypeVar("Group", bound=SettingsGroup)
CONFIG_FILE = "config.env"
# Postgres stops when it has no room for its next 16 MB of log.
_NO_ROOM_BYTES = 17_000_000


@dataclass(frozen=True)
class Home:
    path: Path
    values: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def from_environment(cls, environ: Mapping[str, str] = os.environ) -> "Home":
        """The environment overrides the config file."""
        path = Path(environ.get("BAZAARGHOST_HOME") or platformdirs.user_data_dir("bazaarghost")).expanduser().resolve()
        named = environ.get("BAZAARGHOST_CONFIG")
        config = Path(named).expanduser() if named else path / CONFIG_FILE
        given = {key: value for key, value in environ.items() if value}
        # `up` gives its programs the null device, and even reading that would load megabytes of libraries.
        has_config = named != os.devnull if named else config.is_file()
        return cls(path, {**(read_config(config) if has_config else {}), **given})

    def settings(self, group: type[Group]) -> Group:
        return group.read(self.values)

    def child_environment(self) -> dict[str, str]:
        """The environment in which a subprocess sees this same home and settings."""
        return {**os.environ, **self.values, "BAZAARGHOST_HOME": str(self.path)}

    def folder(self, name: str) -> Path:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.path / name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"Cannot use {self.path} as BAZAARGHOST_HOME: {error.strerror}.") from None
        return self.path / name

    def is_disk_full(self) -> bool:
        return self.path.is_dir() and shutil.disk_usage(self.path).free < _NO_ROOM_BYTES

    @contextmanager
    def lock(self, name: str, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
        """Hold a lock that dies with the process. Without `wait`, a held one raises `BlockingIOError`."""
        with (self.folder("locks") / name).open("a") as handle:
            fcntl.flock(handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
            yield

    def is_locked(self, name: str) -> bool:
        try:
            with self.lock(name, shared=True, wait=False):
                return False
        except BlockingIOError:
            return True
