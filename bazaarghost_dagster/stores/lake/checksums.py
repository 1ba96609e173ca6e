"""Checksums of a table's files. They are kept in file names, which appear at once and travel with any copy.

A data file's name ends in its own. A file of the Delta log must keep its name, so it gets an empty twin in
`_checksums`, which also shows when the log has lost its end.
"""

import hashlib
import io
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath
from typing import IO, TypeVar, cast

AnyPath = TypeVar("AnyPath", bound=PurePath)

LOG_FOLDER, TWINS_FOLDER = "_delta_log", "_checksums"
_DIGITS = 16
_NAMED = re.compile(rf"(.+)[.-]([0-9a-f]{{{_DIGITS}}})(\.parquet)?")


@dataclass(frozen=True)
class Damage:
    path: Path
    problem: str

    def __str__(self) -> str:
        return f"{self.path} {self.problem}."


def checksum(stream: IO[bytes]) -> str:
    return hashlib.file_digest(cast(io.BufferedReader, stream), "sha256").hexdigest()[:_DIGITS]


def data_file_name(content: IO[bytes]) -> str:
    """Names sort by age, so that a table that has lost its log can tell which rows are the newer."""
    return f"part-{time.time_ns():020}-{checksum(content)}.parquet"


def add_twin(log_file: Path) -> None:
    with log_file.open("rb") as stream:
        (log_file.parents[1] / TWINS_FOLDER / f"{log_file.name}.{checksum(stream)}").touch()


def promise(path: AnyPath) -> tuple[AnyPath, str] | None:
    """The file that a data file's or a twin's name vouches for, and its checksum."""
    if not (named := _NAMED.fullmatch(path.name)):
        return None
    return path.parents[1] / LOG_FOLDER / named[1] if path.parent.name == TWINS_FOLDER else path, named[2]


def damage_among(paths: Iterable[Path]) -> list[Damage]:
    """Takes data files and twins."""
    found = []
    for path, expected in (promise(each) or (each, "") for each in paths):
        try:
            status = path.stat()
            if _checksum_of(path, status.st_ctime_ns, status.st_size) != expected:
                found.append(Damage(path, "does not match its checksum"))
        except FileNotFoundError:
            found.append(Damage(path, "is missing"))
        except PermissionError:
            raise  # The file is whole, and a repair would set it aside.
        except OSError as error:
            found.append(Damage(path, f"cannot be read ({error.strerror})"))
    return found


@lru_cache(maxsize=4096)
def _checksum_of(path: Path, *_version: int) -> str:
    """A process reads each file once, unless it has changed."""
    with path.open("rb") as stream:
        return checksum(stream)
