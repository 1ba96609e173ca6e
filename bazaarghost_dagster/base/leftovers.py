"""Write a large file anywhere, such that what a kill leaves of it is found and deleted later."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home

_PREFIX = "writing-"
_ABANDONED_SECONDS = 86_400


@contextmanager
def without_leftovers(home: Home, path: Path, *, mode: int = 0o644) -> Iterator[Path]:
    """As `atomically`. A locked file in the home names the temporary one for as long as it is being written."""
    clear_leftovers(home, path.parent)
    note = home.folder("locks") / f"{_PREFIX}{uuid.uuid4().hex}"
    with home.lock(note.name):
        try:
            with atomically(path, mode=mode) as temporary:
                # An export to another disk is the remedy for a full one, so it must not depend on this.
                with suppress(OSError):
                    note.write_bytes(os.fsencode(temporary.resolve()))
                yield temporary
        finally:
            note.unlink()


def clear_leftovers(home: Home, *folders: Path) -> None:
    """Also those in the home and in these folders that no note names, once they are a day old."""
    for note in home.path.glob(f"locks/{_PREFIX}*"):
        with suppress(OSError):
            if (named := os.fsdecode(note.read_bytes())).endswith(".partial") and not home.is_locked(note.name):
                Path(named).unlink(missing_ok=True)
                note.unlink()
    for path in (path for folder in (home.path, *folders) for path in folder.glob(f".{'[0-9a-f]' * 32}.partial")):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                path.unlink()
