"""Read a file of Twitch channels as people type it, or as a spreadsheet saves it."""

import codecs
import csv
import re
from collections.abc import Iterator
from pathlib import Path

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.platforms.twitch.links import parse_channel

MAX_BYTES = 1_000_000
_HEADER = re.compile(r"(twitch[ _-]?)?((login|channel|streamer|user)([ _-]?(name|url|link))?|name|url|link)s?:?", re.I)
_NOT_DATA = re.compile(r"\s*(#|//|```|sep=.$)")
_BULLET = re.compile(r"^\s*([-*•]|\d+[.)])\s+")
_COMMENT = re.compile(r"(^|\s)(#|//).*")


def read_logins(path: Path) -> list[str]:
    """Under a header such as `login` or `url` only that column counts; without one, every cell is a channel."""
    lines = ["" if _NOT_DATA.match(line) else line for line in _text(path).splitlines()]
    header = _find_header(lines)
    cells = (
        _column(lines, *header) if header else ((n, cell) for n, line in enumerate(lines, 1) for cell in _cells(line))
    )
    try:
        logins = [_login(path, number, cell) for number, cell in cells if cell]
    except csv.Error as error:
        raise BadInput(f"{path} is not valid CSV: {error}.") from None
    if not logins:
        raise BadInput(f"{path} names no channel.")
    return list(dict.fromkeys(logins))


def _text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_BYTES // 1000} kB.")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    if b"\0" in content:
        raise BadInput(f"{path} is not plain text: save it as .txt or .csv.")
    try:
        text = content.decode("utf-8")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    # Invisible characters come along when text is copied from a page; old Windows programs end files with ^Z.
    return re.sub("[\ufeff\u200b-\u200f\x1a]", "", text)


def _delimiter(line: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "", line)
    return next((mark for mark in "\t;|" if mark in unquoted), ",")


def _bare(cell: str) -> str:
    return cell.strip().strip("\"'\u2018\u2019\u201c\u201d")


def _cells(line: str) -> list[str]:
    line = _COMMENT.sub("", _BULLET.sub("", line))
    return [_bare(cell) for cell in line.split(_delimiter(line))]


def _find_header(lines: list[str]) -> tuple[int, int] | None:
    """The line and column of the header. Only titles may stand above it, so that no channel is passed over."""
    for index, line in enumerate(lines):
        cells = _cells(line)
        if columns := [column for column, cell in enumerate(cells) if _HEADER.fullmatch(cell)]:
            # A column called just "name" may hold display names, so any other is preferred.
            return index, min(columns, key=lambda column: cells[column].lower().startswith("name"))
        if any(_is_channel(cell) for cell in cells):
            return None
    return None


def _column(lines: list[str], header: int, column: int) -> Iterator[tuple[int, str]]:
    """The cells under the header, with their line numbers."""
    rows = csv.reader(lines[header:], delimiter=_delimiter(lines[header]), skipinitialspace=True)
    names = next(rows)
    for row in rows:
        if row != names and column < len(row):
            yield header + rows.line_num, _bare(_COMMENT.sub("", _BULLET.sub("", row[column])))


def _is_channel(text: str) -> bool:
    try:
        return bool(parse_channel(text))
    except BadInput:
        return False


def _login(path: Path, number: int, cell: str) -> str:
    try:
        return parse_channel(cell)
    except BadInput:
        raise BadInput(
            f"{path}, line {number}: {cell[:60]!r} is not a Twitch login or channel URL. "
            "Put one on each line, start notes with #, or give the column a header such as `login`."
        ) from None
