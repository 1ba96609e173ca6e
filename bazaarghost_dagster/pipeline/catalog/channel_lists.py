"""Read a file of Twitch channels as people type it, or as a spreadsheet saves it."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.platforms.twitch.links import parse_channel
from sfot.text import read_text

MAX_BYTES = 1_000_000
_HEADER = re.compile(r"(twitch[ _-]?)?((login|channel|streamer|user)([ _-]?(name|url|link))?|name|url|link)s?:?", re.I)
_NOT_DATA = re.compile(r"\s*(#|//|```|sep=.$)")
_BULLET = re.compile(r"^\s*([-*•]|\d+[.)])\s+")
# They come along when text is copied from a page; old Windows programs end files with ^Z.
_INVISIBLE = re.compile("[\ufeff\u200b-\u200f\x1a]")
_COMMENT = re.compile(r"(^|\s)(#|//).*")


def read_logins(path: Path) -> list[str]:
    """Under a header such as `login` or `url` only that column counts; without one, every cell is a channel."""
    text = _INVISIBLE.sub("", read_text(path, MAX_BYTES))
    lines = ["" if _NOT_DATA.match(line) else line for line in text.splitlines()]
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
