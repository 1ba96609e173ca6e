"""Exports as CSV that is safe to open in a spreadsheet: a row for each matchup, without its crop."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bazaarghost_dagster.pipeline.upkeep.records import ADDED_FIELDS, ArchivedVideo
from sfot.cards.records import BoardCard

_OF_MATCHUP = (
    "name",
    "state",
    "rank",
    "confidence",
    "time",
    *ADDED_FIELDS,
    "corrected_name",
    "corrected_winner",
    "removed",
)
_OF_VIDEO = (
    "vod_id",
    "platform",
    "source",
    "title",
    "streamer_id",
    "streamer_login",
    "started_at",
    "archived_at",
    "reason",
)


def csv_line(cells: Sequence[object]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    return _join([f"'{cell}" if isinstance(cell, str) and _is_formula(cell) else cell for cell in cells])


def lines_of(archived: ArchivedVideo) -> list[str]:
    video, streamer = archived.video, archived.video.streamer
    of_video = [video.vod_id, video.platform, video.source, video.title]
    of_video += [streamer.streamer_id, streamer.login] if streamer else [None, None]
    of_video += [video.started_at.isoformat(), video.archived_at.isoformat(), video.reason]
    return [
        csv_line(
            [f"{video.vod_id}-{matchup.slot}", *(_cell(getattr(matchup, name)) for name in _OF_MATCHUP), *of_video]
        )
        for matchup in archived.matchups
    ]


def write(path: Path, lines: Iterable[str]) -> None:
    # Without a byte order mark, Excel reads the file in the system's code page.
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        stream.write(csv_line(["matchup_id", *_OF_MATCHUP, *_OF_VIDEO]))
        stream.writelines(lines)


def read_back(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        rows = csv.reader(stream)
        next(rows, None)
        yield from map(_join, rows)


def _cell(value: object) -> object:
    if not isinstance(value, tuple):
        return value
    if value and isinstance(value[0], BoardCard):
        return "; ".join(card.name or "?" for card in value)
    return " ".join(map(str, value))


def _is_formula(text: str) -> bool:
    return text.startswith(("\t", "\r", "\n")) or unicodedata.normalize("NFKC", text).lstrip().startswith(tuple("=+-@"))


def _join(cells: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()
