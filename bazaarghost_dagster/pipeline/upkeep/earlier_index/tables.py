"""Read the tables from a folder. A bad row is reported by its line, and left out."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from typing import Annotated, ClassVar, Literal, NamedTuple, TypeVar

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog.added import MAX_HOURS
from bazaarghost_dagster.platforms.settings import Snowflake
from bazaarghost_dagster.stores.spool import Spool, text_lines
from sfot.game import LAST_DAY

MAX_BYTES = 200_000_000
_PROBLEMS_KEPT = 200
_TEXTS = ("title", "username", "login", "display_name")
_NULLS = ("", "NULL", "null", r"\N")


def _elements(text: str) -> list[str]:
    return re.findall(r"[^\s,{}\[\]\"]+", text)


_Id = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}$")]
_Name = Annotated[str, StringConstraints(pattern=r"^[^\p{C}]{1,64}$")]
_Share = Annotated[float, Field(ge=0, le=1)]
_Second = Annotated[float, Field(ge=0, le=MAX_HOURS * 3600)]
_Moment = Annotated[AwareDatetime, BeforeValidator(datetime.fromisoformat)]
_Day = Annotated[date, BeforeValidator(lambda text: datetime.fromisoformat(text).date())]
_Word = Annotated[str, StringConstraints(to_lower=True)]


class Row(BaseModel):
    model_config = ConfigDict(frozen=True)
    table: ClassVar[str]
    headings_needed: ClassVar[tuple[str, ...]] = ()  # besides those of the fields that cannot be empty
    most_rows: ClassVar[int] = 50_000
    line: int


class StreamerRow(Row):
    table, headings_needed = "streamers", ("processing_enabled",)
    id: _Id
    login: _Name
    display_name: _Name | None = None
    processing_enabled: bool = False
    sfot_profile_id: str | None = None


class ProfileRow(Row):
    table = "sfot_profiles"
    id: str
    crop_region: Annotated[tuple[_Share, _Share, _Share, _Share], BeforeValidator(_elements)]
    custom_edge: _Share | None = None
    from_date: _Day | None = None
    to_date: _Day | None = None


class VodRow(Row):
    table, headings_needed = "vods", ("status",)
    most_rows = 500_000
    id: str
    streamer_id: _Id
    source_id: Annotated[_Id, BeforeValidator(lambda text: text.removeprefix("v").lstrip("0"))]
    title: str | None = None
    duration_seconds: _Second = 0
    published_at: _Moment
    bazaar_chapters: Annotated[tuple[_Second, ...], BeforeValidator(_elements)] = ()
    status: _Word = "pending"


class DetectionRow(Row):
    table, headings_needed = "detections", ("username", "confidence")
    most_rows = 10_000_000
    vod_id: str
    username: _Name | None = None
    rank: _Word | None = None
    frame_time_seconds: _Second
    confidence: _Share = 0
    truncated: bool = False
    igd: Annotated[int, Field(ge=1, le=LAST_DAY)] | None = None  # the day


class SubscriptionRow(Row):
    table = "notification_subscriptions"
    discord_user_id: Snowflake
    username: _Name
    enabled: bool = True
    notify_type: Literal["dm", "server", "both"] = "dm"
    guild_id: Snowflake | None = None


class ServerChannelRow(Row):
    table = "server_channels"
    guild_id: Snowflake
    channel_id: Snowflake


Kind = TypeVar("Kind", bound=Row)


class Reading(NamedTuple):
    """A row of `detections`, in a quarter of the room."""

    line: int
    name: str | None
    rank: str | None
    time: float
    confidence: float
    is_truncated: bool
    day: int | None


@dataclass
class Tables:
    """The two that can be large are kept on disk."""

    streamers: list[StreamerRow] = field(default_factory=list)
    profiles: list[ProfileRow] = field(default_factory=list)
    subscriptions: list[SubscriptionRow] = field(default_factory=list)
    server_channels: list[ServerChannelRow] = field(default_factory=list)
    vods: Spool[VodRow] = field(default_factory=Spool)  # by Twitch's id
    detections: Spool[Reading] = field(default_factory=Spool)  # by `vods.id`
    other_videos: set[str] = field(default_factory=set)  # the `vods.id` of those that are not on Twitch
    files: dict[str, Path] = field(default_factory=dict)  # by table
    unread_files: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # the first ones
    bad_rows: int = 0

    def reject(self, kind: type[Row], line: int, cause: str) -> None:
        self.bad_rows += 1
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(f"{self.files[kind.table].name}, line {line}: {cause}.")


def read_tables(folder: Path) -> Tables:
    tables = Tables()
    kinds: tuple[type[Row], ...] = (StreamerRow, ProfileRow, VodRow, DetectionRow, SubscriptionRow, ServerChannelRow)
    for path in sorted(folder.iterdir()):
        # Supabase's dashboard saves `vods` as `vods_rows.csv`.
        table = _first_name(re.sub(r"(_rows)?( \(\d+\))?\.csv$", "", path.name.lower()))
        if not path.suffix or table not in (kind.table for kind in kinds):
            tables.unread_files += [] if path.name.startswith(".") else [path.name]
        elif (first := tables.files.setdefault(table, path)) != path:
            raise BadInput(f"{folder} has both {first.name} and {path.name}: keep one.")
    tables.streamers += _rows(tables, StreamerRow)
    tables.profiles += _rows(tables, ProfileRow)
    for vod in _rows(tables, VodRow):
        tables.vods.add(vod, vod.source_id)
    for row in _rows(tables, DetectionRow):
        seen = Reading(row.line, row.username, row.rank, row.frame_time_seconds, row.confidence, row.truncated, row.igd)
        tables.detections.add(seen, row.vod_id)
    tables.subscriptions += _rows(tables, SubscriptionRow)
    tables.server_channels += _rows(tables, ServerChannelRow)
    found = (tables.streamers, tables.profiles, tables.vods, tables.detections, tables.subscriptions)
    if not any((*found, tables.server_channels, tables.other_videos, tables.bad_rows)):
        unread = f" It has {', '.join(tables.unread_files[:10])}." if tables.unread_files else ""
        raise BadInput(f"{folder} holds no rows in any of {', '.join(f'{kind.table}.csv' for kind in kinds)}.{unread}")
    return tables


def _first_name(name: str) -> str:
    """The earlier system renamed its profiles' table and column in March 2026."""
    return name.replace("sfde_profile", "sfot_profile")


def _rows(tables: Tables, kind: type[Kind]) -> Iterator[Kind]:
    if not (path := tables.files.get(kind.table)):
        return
    # Excel's line that names the separator is passed over, as blank lines are.
    lines = text_lines(path, MAX_BYTES)
    skipped, first = next(((at, text) for at, text in enumerate(lines) if re.sub(r"^sep=.", "", text).strip()), (0, ""))
    delimiter = max(",;\t", key=first.count)
    reader, line = csv.reader(chain([first], lines), delimiter=delimiter, strict=True), skipped + 1
    try:
        headings = [_first_name("_".join(cell.lower().split())) for cell in next(filter(any, reader), [])]
        needed = [name for name, each in kind.model_fields.items() if each.is_required() and name != "line"]
        if headings and (absent := [name for name in (*needed, *kind.headings_needed) if name not in headings]):
            raise BadInput(f"{path} has no column {absent[0]}. Its first line must name the columns.")
        line = skipped + reader.line_num + 1
        for count, cells in enumerate(reader, start=1):
            if any(map(str.strip, cells)):
                if count > kind.most_rows:
                    raise BadInput(f"{path} is over the limit of {kind.most_rows:,} rows.")
                try:
                    values = _values(headings, cells, has_decimal_commas=delimiter != ",")
                    if kind.table == VodRow.table and values.get("source", "twitch").lower() != "twitch":
                        tables.other_videos.add(values.get("id", ""))
                    else:
                        yield kind.model_validate(values | {"line": line})
                except ValueError as error:
                    tables.reject(kind, line, _cause(error))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{path}, line {line}, is not valid CSV: {error}.") from None


def _values(headings: list[str], cells: list[str], *, has_decimal_commas: bool) -> dict[str, str]:
    if len(cells) < len(headings) or any(cells[len(headings) :]):
        raise ValueError(f"it has {len(cells)} cells where there are {len(headings)} columns")
    values = {}
    for heading, cell in zip(headings, map(str.strip, cells), strict=False):
        # A player may well be called "null".
        if cell not in _NULLS or (cell and heading in _TEXTS[1:]):
            values[heading] = cell if heading in _TEXTS else _plain_number(heading, cell, has_decimal_commas)
    return values


def _plain_number(heading: str, cell: str, has_decimal_commas: bool) -> str:
    if has_decimal_commas and heading.endswith("_seconds") and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell):
        raise ValueError(f"{heading} is {cell}, which could be thousands or a fraction: save it without grouping")
    if has_decimal_commas and re.fullmatch(r"\d+,\d+", cell):
        cell = cell.replace(",", ".")
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell


def _cause(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    if first["type"] == "missing" and len(first["loc"]) == 1:
        return f"{first['loc'][0]} is empty"
    rounded = ", which a spreadsheet has rounded" if re.fullmatch(r"[\d.,]+E\+\d+", str(first["input"]), re.I) else ""
    zoneless = ", which has no time zone" if first["type"] == "timezone_aware" else ""
    return f"{first['loc'][0]} cannot be {str(first['input'])[:60]!r}{rounded}{zoneless}"
