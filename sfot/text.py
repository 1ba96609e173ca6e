"""Read a text file in whatever encoding an editor, a spreadsheet or a shell saved it."""

import io
import sys
from pathlib import Path

from sfot.errors import ErrorKind, SfotError

MAX_CONFIG_BYTES = 1_000_000
_WITHOUT_A_MARK = ["utf-8", "windows-1252", "latin-1"]


def read_text(path: Path | None, max_bytes: int) -> str:
    """With no path, from standard input."""
    from bs4.dammit import UnicodeDammit

    name = path or "Standard input"
    try:
        with path.open("rb") if path else sys.stdin.buffer as stream:
            content = stream.read(max_bytes + 1)
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"Cannot read {name}: {error.strerror}.") from None
    if len(content) > max_bytes:
        raise SfotError(ErrorKind.USAGE, f"{name} is over the limit of {max_bytes:,} bytes.")
    text = str(UnicodeDammit(content, user_encodings=_WITHOUT_A_MARK).unicode_markup) if content else ""
    if "\0" in text:
        raise SfotError(ErrorKind.USAGE, f"{name} is not plain text: save it as UTF-8.")
    return text


def read_lines(path: Path | None, max_bytes: int) -> list[str]:
    """Unlike `str.splitlines`, this leaves alone the line separators that a JSON string may hold."""
    return io.StringIO(read_text(path, max_bytes), newline=None).readlines()


def read_config(path: Path) -> dict[str, str]:
    """Lines of KEY=value. `dotenv_values` would skip a bad line, and with it all that an open quote swallows."""
    from dotenv.parser import parse_stream

    values = {}
    for entry in parse_stream(io.StringIO(read_text(path, MAX_CONFIG_BYTES), newline=None)):
        text = entry.original.string
        if entry.error or "\n" in text.strip():
            line = entry.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
            cause = "a quote is not closed where its value ends" if {*"\"'"} & set(text) else "it is not KEY=value"
            raise SfotError(ErrorKind.USAGE, f"{path}, line {line}: {cause}.")
        if entry.key and entry.value is not None:
            values[entry.key] = entry.value
    return values
