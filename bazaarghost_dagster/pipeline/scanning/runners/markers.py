"""Find the containers and Cloud Run executions that a killed run left behind.

Each has a marker file that its run keeps locked. The lock dies with the process, so an unlocked one marks an orphan.
A marker's stem names the container, or the folder in the bucket. Delete the marker once that is gone.
"""

import fcntl
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bazaarghost_dagster.base.home import Home

RETRY_SECONDS = 300
_FOLDER = "workers"


@contextmanager
def locked_marker(home: Home, runner: str) -> Iterator[Path]:
    path = home.folder(_FOLDER) / f"bazaarghost-{uuid.uuid4().hex[:16]}.{runner}"
    # Lock it under another name first, or a sweep could take it for an orphan's.
    with path.with_suffix(".new").open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield Path(handle.name).rename(path)


def orphaned_markers(home: Home, runner: str) -> Iterator[Path]:
    """Each comes up at most once in RETRY_SECONDS, so that an unreachable engine does not hold up every caller."""
    for path in (home.path / _FOLDER).glob(f"*.{runner}"):
        with suppress(BlockingIOError, FileNotFoundError), path.open("r+") as handle:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not handle.read() or time.time() - path.stat().st_mtime > RETRY_SECONDS:
                print("tried", file=handle, flush=True)
                yield path
