"""Which commands may start a home. A mistyped BAZAARGHOST_HOME must not quietly become a second, empty one."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.settings import DatabaseSettings

_STARTING = {
    "backfill",
    "console",
    "dagster",
    "db",
    "demo",
    "hide",
    "import",
    "ingest",
    "pause",
    "restore",
    "serve",
    "up",
}
_STARTING_SUBCOMMANDS = {"streamers preview", "streamers set", "streamers vet", "cards update"}
_STORING_NOTHING = {"discord", "doctor", "down", "site"}


@contextmanager
def home_for(home: Home, words: Sequence[str]) -> Iterator[Home]:
    """The home for this command line. Where there is none yet, most commands get an empty one that is thrown away."""
    command = words[0]
    starts = command in _STARTING or " ".join(words[:2]) in _STARTING_SUBCOMMANDS
    if command == "hide" and not is_started(home):
        click.echo(f"This starts a new home in {home.path}. If you have one already, set BAZAARGHOST_HOME.", err=True)
    if (starts and "--dry-run" not in words) or command in _STORING_NOTHING or is_started(home):
        yield home
        return
    if command == "backup":
        raise BadInput(f"There is nothing to back up in {home.path}: check BAZAARGHOST_HOME.")
    if sys.stderr.isatty():
        click.echo(f"Nothing is stored in {home.path} yet.", err=True)
    from bazaarghost_dagster.stores.postgres.cluster import Cluster

    with tempfile.TemporaryDirectory(prefix="bazaarghost-") as folder:
        try:
            yield Home(Path(folder), home.values)
        finally:
            Cluster(Home(Path(folder))).stop()


def is_started(home: Home) -> bool:
    """A path that cannot be a home counts too, so that its first use says what is wrong with it."""
    parts = ("lake", "postgres.json", "dagster", "cards")
    if home.path.is_file() or any((home.path / part).exists() for part in parts):
        return True
    if home.settings(DatabaseSettings).database_url is None:
        return False
    from bazaarghost_dagster.stores.control.database import open_control
    from bazaarghost_dagster.stores.control.dump import holds_anything

    try:
        with open_control(home) as control:
            return holds_anything(control)
    except TransientError:
        return True  # The command will meet the same outage, if it needs the database.
