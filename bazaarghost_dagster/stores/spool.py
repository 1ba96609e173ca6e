"""Work through more than fits in memory: read a file by lines, and keep its records on disk."""

import codecs
import io
import pickle
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from bs4.dammit import EncodingDetector

from bazaarghost_dagster.base.errors import BadInput, PermanentError

Item = TypeVar("Item")
MAX_LINE_CHARACTERS = 8_000_000
_BLOCK = 1 << 20


class Spool(Generic[Item]):
    """A list in a temporary file that has no name, so a kill leaves nothing behind. Items may be grouped by a key."""

    def __init__(self) -> None:
        self._file, self._length = sqlite3.connect(""), 0
        weakref.finalize(self, self._file.close)
        self._run("create table items (key text, item blob)")
        self._run("create index by_key on items (key)")

    def add(self, item: Item, key: str = "") -> None:
        self._run("insert into items values (?, ?)", key, pickle.dumps(item))
        self._length += 1

    def counts(self) -> Iterator[tuple[str, int]]:
        """How many items each key has."""
        yield from self._run("select key, count(*) from items group by key")

    def under(self, key: str) -> Iterator[Item]:
        for (item,) in self._run("select item from items where key = ? order by rowid", key):
            yield pickle.loads(item)

    def __iter__(self) -> Iterator[Item]:
        for (item,) in self._run("select item from items order by rowid"):
            yield pickle.loads(item)

    def __len__(self) -> int:
        return self._length

    def _run(self, query: str, *values: object) -> Iterator[Any]:
        try:
            return self._file.execute(query, values)
        except sqlite3.OperationalError as error:
            raise PermanentError(f"Cannot write a temporary file ({error}): make room, or set TMPDIR.") from None


def text_lines(path: Path, max_bytes: int) -> Iterator[str]:
    """With their endings, in whatever encoding an editor, a spreadsheet or a shell saved them."""
    try:
        # Telling the encoding takes a pass of its own, and a pipe can be read only once.
        with path.open("rb") as source, tempfile.TemporaryFile() as copy:
            while block := source.read(_BLOCK):
                copy.write(block)
                if copy.tell() > max_bytes:
                    raise BadInput(f"{path} is over the limit of {max_bytes:,} bytes.")
            encoding = _encoding(copy)
            copy.seek(0)
            text = io.TextIOWrapper(copy, encoding, newline="")
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), start=1):
                if "\0" in line:
                    raise BadInput(f"{path} is not plain text: save it as UTF-8.")
                if len(line) == MAX_LINE_CHARACTERS:
                    raise BadInput(f"{path}, line {number}, is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
                yield line.lstrip("\ufeff")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None


def _encoding(file: IO[bytes]) -> str:
    file.seek(0)
    _, marked = EncodingDetector.strip_byte_order_mark(file.read(4))
    for encoding in filter(None, (marked, "utf-8", "windows-1252")):
        file.seek(0)
        with suppress(UnicodeError):
            for _ in codecs.iterdecode(iter(lambda: file.read(_BLOCK), b""), encoding):
                pass
            return encoding
    return "latin-1"
