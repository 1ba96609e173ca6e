"""Read a file of channels as people type it, or as a spreadsheet saves it."""

import csv
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.names import visible
from bazaarghost_dagster.pipeline.catalog import channel_columns
from bazaarghost_dagster.pipeline.catalog.channel_columns import Column, as_channel, is_channel, is_link
from bazaarghost_dagster.platforms.youtube import as_link, is_about_youtube
from sfot.text import read_text

MAX_BYTES = 1_000_000
_NOT_DATA = re.compile(r"\s*(#|//|```|sep=.$|[|:\s-]+$)")
_BULLET = re.compile(r"^\s*([-*•]|\d+[.)])\s+")
_COMMENT = re.compile(r"(^|\s)(#|//).*")
_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|average)([\s:(].*)?", re.I)
_YES, _NO = {"true", "t", "yes", "y", "1", "on", "x"}, {"false", "f", "no", "n", "0", "off", ""}

Rows = dict[int, list[str]]  # by line number


@dataclass
class ChannelList:
    channels: list[str] = field(default_factory=list)  # as `as_channel` spells them
    ids: dict[str, str] = field(default_factory=dict)  # each with the login beside it, if there is one
    skipped: list[str] = field(default_factory=list)  # a sentence for each row that was passed over


def read_channels(path: Path, column: str | None = None) -> ChannelList:
    """`column` is a heading or a number from 1. Without it, only a column that is certain is taken."""
    text = visible(read_text(path, MAX_BYTES)).replace("\x1a", "")  # with which old Windows programs end a file
    lines = [_as_data(line) for line in text.splitlines()]
    try:
        headings, rows = _table(lines, column)
        found = _channels(headings, rows, column, is_typed=", " in text)
    except csv.Error as error:
        raise BadInput(f"{path} is not valid CSV: {error}.") from None
    except ValueError as error:
        raise BadInput(f"{path}{error}") from None
    if not found.channels and not found.ids:
        raise BadInput(f"{path} names no channel. {' '.join(found.skipped[:1])}")
    return replace(found, channels=list(dict.fromkeys(found.channels)))


def _as_data(line: str) -> str:
    """A line that begins with # is a note, unless that is the heading of a column of row numbers."""
    if re.match(r"#[,;\t]", line) and any(channel_columns.is_heading(cell, None) for cell in _cells(line[1:])):
        return f"No{line[1:]}"
    return "" if _NOT_DATA.match(line) else line


def _table(lines: list[str], wanted: str | None) -> tuple[list[str], Rows]:
    """The headings, if there are any, and the rows that are not empty."""
    rows = {number: cells for number, line in enumerate(lines, 1) if any(cells := _cells(line))}
    if (first := _header_line(rows, wanted)) is None:
        return [], rows
    body = [f"{line}\n" for line in lines[first - 1 :]]
    reader = csv.reader(body, delimiter=_delimiter(body[0]), skipinitialspace=True)
    headings, rows = [_bare(cell) for cell in next(reader)], {}
    for row in reader:
        cells, number = [_bare(cell) for cell in row], first - 1 + reader.line_num
        if reader.line_num == len(body) and row and row[-1].endswith("\n"):
            raise csv.Error("a quote is never closed")
        if any(cells) and cells != headings:
            rows[number] = cells
    return headings, rows


def _header_line(rows: Rows, wanted: str | None) -> int | None:
    """Only titles may stand above it, so that no channel is passed over."""
    is_wide = any(_width(cells) > 1 for cells in rows.values())
    lone_heading = None

    def headings_in(number: int) -> int:
        return sum(channel_columns.is_heading(cell, wanted) for cell in rows.get(number, ()))

    for number, cells in rows.items():
        is_header = headings_in(number) > 0
        # The upper of two header rows only groups the columns.
        if headings_in(number + 1) > max(headings_in(number), 1) and not any(map(is_link, cells)):
            return number + 1
        if is_header and (_width(cells) > 1 or not is_wide):
            return number
        if (_width(cells) > 1 or not is_wide) and any(map(is_channel, cells)):
            break
        lone_heading = lone_heading or (number if is_header else None)
    return lone_heading


def _channels(headings: list[str], rows: Rows, wanted: str | None, *, is_typed: bool) -> ChannelList:
    found = ChannelList()
    for number, cells in list(rows.items()):
        if _SUMMARY.fullmatch(first := next(filter(None, cells))) and not any(map(is_link, cells)):
            found.skipped.append(f"Skipped line {number}: {first[:60]!r} is taken for a sum, not a channel.")
            del rows[number]
    if not headings and not wanted and _is_plain_list(list(rows.values()), is_typed=is_typed):
        found.channels = [_channel(number, cell) for number, cells in rows.items() for cell in cells if cell]
        return found
    width = max(map(len, [headings, *rows.values()]))
    table = [cells + [""] * (width - len(cells)) for cells in (headings, *rows.values())]
    columns = [Column(heading, cells) for heading, *cells in zip(*table, strict=True)]
    chosen, switches = channel_columns.choose(columns, wanted), channel_columns.switches(columns)
    logins = None if wanted else channel_columns.logins_beside_ids(columns)
    listed_as = logins.channels if logins else [""] * len(rows)
    is_on_twitch = chosen.is_about_twitch or bool(chosen.holds_ids and logins and logins.is_about_twitch)
    for place, (number, cell) in enumerate(zip(rows, chosen.cells, strict=True)):
        # A column that the operator names holds Twitch logins, unless a cell could be a handle.
        may_be_youtube = not is_on_twitch and (not wanted or cell.startswith("@"))
        if off := [each for each in switches if not _is_on(number, each.heading, each.cells[place])]:
            found.skipped.append(f"Skipped line {number}: its {off[0].heading} is not true.")
        elif not cell:
            found.skipped.append(f"Skipped line {number}: its {chosen.heading or 'column'} is empty.")
        elif not headings and not place and not is_link(cell) and all(map(is_link, chosen.cells[1:] or [""])):
            found.skipped.append(f"Skipped line {number}: it is taken for the header of a column of URLs.")
        elif chosen.is_about_youtube or (may_be_youtube and any(map(is_about_youtube, rows[number]))):
            found.channels.append(_youtube_channel(number, cell, chosen))
        elif chosen.holds_ids:
            found.ids[_id(number, cell)] = listed_as[place]
        else:
            found.channels.append(_channel(number, cell))
    return found


def _is_plain_list(rows: list[list[str]], *, is_typed: bool) -> bool:
    """Whether every cell must be a channel. In a table of several lines, a second column could be anything."""
    cells = [cell for row in rows for cell in row if cell]
    if len(cells) == len(rows) or all(is_link(cell) or cell.startswith("@") for cell in cells):
        return True
    is_one_streamers_row = any(map(str.isdecimal, cells)) or (any(map(is_link, cells)) and not is_typed)
    if len(rows) == 1 and is_one_streamers_row:
        raise ValueError(
            ": its one line could be a list or a table's row. Put each channel on a line, or give `--column`."
        )
    return len(rows) == 1


def _delimiter(line: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "", line)
    return next((mark for mark in "\t;|" if mark in unquoted), ",")


def _bare(cell: str) -> str:
    return _COMMENT.sub("", _BULLET.sub("", cell)).strip().strip("\"'\u2018\u2019\u201c\u201d")


def _cells(line: str) -> list[str]:
    line = _COMMENT.sub("", line)
    return [_bare(cell) for cell in line.split(_delimiter(line))]


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_on(number: int, heading: str, cell: str) -> bool:
    if cell.lower() not in _YES | _NO:
        raise ValueError(f", line {number}: {heading} must be true or false, not {cell[:60]!r}.")
    return cell.lower() in _YES


def _id(number: int, cell: str) -> str:
    if not re.fullmatch(r"[0-9]{1,18}", cell):
        raise ValueError(f", line {number}: {cell[:60]!r} is not a Twitch id. `--column` takes another column.")
    return cell


def _channel(number: int, cell: str) -> str:
    if not (channel := as_channel(cell)):
        raise ValueError(
            f", line {number}: {cell[:60]!r} is not a Twitch login or channel URL, nor a YouTube channel or playlist. "
            "Put one on each line, start notes with #, or name the right column with `--column`."
        )
    return channel


def _youtube_channel(number: int, cell: str, column: Column) -> str:
    if link := as_link(cell, is_handle=column.is_about_youtube and "handle" in column.heading.lower()):
        return _channel(number, link)
    raise ValueError(
        f", line {number}: the row is about YouTube, and {cell[:60]!r} is neither a channel's link nor its @handle. "
        "Give one of those, or name the right column with `--column`."
    )
