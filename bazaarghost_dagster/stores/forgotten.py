"""A record outside Postgres of who stopped following, so that no backup or import brings them back.

Each line is a digest and a time, and names nobody.
"""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256

from bazaarghost_dagster.base.files import write_atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.control import decided
from bazaarghost_dagster.stores.postgres.connection import Connection

_FILE = "forgotten.txt"
EVERY_NAME = ""
_log = logging.getLogger(__name__)


def note(home: Home, service: str, address: str, names: Iterable[str], at: datetime | None = None) -> None:
    """A full disk must not stop the forgetting itself."""
    time = (at or datetime.now(UTC)).isoformat(timespec="microseconds")
    # A line begins with its break, so that one that was cut short spoils no other.
    if lines := "".join(f"\n{_digest(service, address, name)} {time}" for name in names):
        try:
            home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(home.path / _FILE, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(lines)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            _log.warning("Cannot write %s: %s.", home.path / _FILE, error.strerror)


def record(home: Home) -> str:
    path = home.path / _FILE
    return path.read_text(errors="replace") if path.exists() else ""


def adopt(home: Home, other_record: str) -> None:
    """Add what another machine knew. Sorted, a digest's latest time comes last, and that is the one that counts."""
    if lines := sorted({*record(home).splitlines(), *other_record.splitlines()} - {""}):
        write_atomically(home.path / _FILE, "".join(f"\n{line}" for line in lines), mode=0o600)


class Forgotten:
    def __init__(self, home: Home) -> None:
        self._times = dict[str, datetime]()
        for line in record(home).splitlines():
            with suppress(ValueError):
                digest, time = line.split()
                self._times[digest] = datetime.strptime(time, "%Y-%m-%dT%H:%M:%S.%f%z")

    def has_ended(self, service: str, address: str, name: str, since: datetime | None = None) -> bool:
        """Whether they stopped following the name after `since`, or ever."""
        times = filter(None, (self._times.get(_digest(service, address, each)) for each in (name, EVERY_NAME)))
        return any(since is None or since <= time for time in times)


def forget_again(home: Home, control: Connection) -> None:
    """What they have begun to follow since stays."""
    forgotten, ended = Forgotten(home), []
    for key, follow in decided.read(control, decided.FOLLOWS).items():
        row = follow.row
        if forgotten.has_ended(row["service"], row["address"], row["name"], datetime.fromisoformat(row["since"])):
            ended.append(key)
    decided.replace(control, decided.FOLLOWS, ended, [])


def _digest(service: str, address: str, name: str) -> str:
    return sha256(repr((service, address, name.lower())).encode()).hexdigest()
