"""Keep track of containers and executions, which outlive a run that is killed.

A claim is a file that its run keeps locked. The system drops the lock with the process, and so marks an orphan.
"""

import fcntl
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bazaarghost_dagster.base.home import Home

RETRY_SECONDS = 300
_FOLDER = "workers"


@dataclass(frozen=True)
class Claim:
    path: Path

    @property
    def name(self) -> str:
        """Unique, and fit to name a container or a folder in a bucket."""
        return self.path.stem

    def settle(self) -> None:
        """Call it once nothing is left to clean up."""
        self.path.unlink(missing_ok=True)


@contextmanager
def claim(home: Home, runner: str) -> Iterator[Claim]:
    path = home.folder(_FOLDER) / f"bazaarghost-{uuid.uuid4().hex[:16]}.{runner}"
    # It is locked before it gets its name, or it would be an orphan for a moment.
    with path.with_suffix(".new").open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield Claim(Path(handle.name).rename(path))


def orphans(home: Home, runner: str) -> Iterator[Claim]:
    """Each is offered once in a while at most, so that an engine or API that is away does not hold up every caller."""
    for path in (home.path / _FOLDER).glob(f"*.{runner}"):
        with suppress(BlockingIOError, FileNotFoundError), path.open("r+") as handle:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not handle.read() or time.time() - path.stat().st_mtime > RETRY_SECONDS:
                print("offered", file=handle, flush=True)
                yield Claim(path)
