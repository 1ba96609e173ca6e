"""Write a file so that readers, and a crash, see all of it or none of it."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomically(path: Path, *, mode: int = 0o644) -> Iterator[Path]:
    """Yield a temporary path to write; it becomes `path` if the block succeeds."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial")
    temporary.touch(mode)
    try:
        yield temporary
        sync(temporary)
        temporary.replace(path)
        sync(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


def sync(*paths: Path) -> None:
    """Wait until these files, or these folders' lists of names, are on the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_atomically(path: Path, text: str, *, mode: int = 0o644) -> None:
    with atomically(path, mode=mode) as temporary:
        temporary.write_text(text)


def last_lines(log: Path, count: int) -> str:
    """On one line, for an error to quote: a container's logs are gone with it."""
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - 2000))
        lines = [" ".join(line.split()) for line in stream.read().decode(errors="replace").splitlines()]
    return " ".join(list(filter(None, lines))[-count:])[-600:] or "(nothing)"
