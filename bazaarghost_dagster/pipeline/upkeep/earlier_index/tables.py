"""Read the tables from a folder. A bad row is reported by its line, and left out."""

import csv
import io
import re
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog.added import MAX_HOURS
from bazaarghost_dagster.platforms.discord import Snowflake
from sfot.text import read_text

MAX_BYTES = 200_000_000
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
    line: int

    def problem(self, text: str) -> str:
        return f"{self.table}.csv, line {self.line}: {text}."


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
    vod_id: str
    username: _Name | None = None
    rank: _Word | None = None
    frame_time_seconds: _Second
    confidence: _Share = 0
    truncated: bool = False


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


@dataclass
class Tables:
    streamers: list[StreamerRow]
    profiles: list[ProfileRow]
    vods: list[VodRow]
    detections: list[DetectionRow]
    subscriptions: list[SubscriptionRow]
    server_channels: list[ServerChannelRow]
    missing: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)


def read_tables(folder: Path) -> Tables:
    # Supabase's dashboard saves `vods` as `vods_rows.csv`.
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        files.setdefault(re.sub(r"(_rows)?( \(\d+\))?\.csv$", "", path.name.lower()), []).append(path)
    missing, problems = set[str](), list[str]()

    def read(kind: type[Kind]) -> list[Kind]:
        found = [path for path in files.get(kind.table, ()) if path.suffix]
        if len(found) > 1:
            raise BadInput(f"{folder} has both {found[0].name} and {found[1].name}: keep one.")
        rows = [row for path in found for row in _rows(path, kind, problems)]
        missing.update([] if rows else [kind.table])
        return rows

    kinds: tuple[type[Row], ...] = (StreamerRow, ProfileRow, VodRow, DetectionRow, SubscriptionRow, ServerChannelRow)
    rows: list[Any] = [read(kind) for kind in kinds]
    if len(missing) == len(kinds) and not problems:
        raise BadInput(f"{folder} holds no rows in any of {', '.join(f'{kind.table}.csv' for kind in kinds)}.")
    return Tables(*rows, missing, problems)  # type: ignore[call-arg]


def _rows(path: Path, kind: type[Kind], problems: list[str]) -> list[Kind]:
    # Excel's line that names the separator is blanked, so that the others keep their numbers.
    text = re.sub(r"^\ufeff*(sep=.)?", "", read_text(path, MAX_BYTES))
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    rows, line = [], 1
    try:
        headings = ["_".join(cell.lower().split()) for cell in next(filter(any, reader), [])]
        needed = [name for name, each in kind.model_fields.items() if each.is_required() and name != "line"]
        if headings and (absent := [name for name in (*needed, *kind.headings_needed) if name not in headings]):
            raise BadInput(f"{path} has no column {absent[0]}. Its first line must name the columns.")
        line = reader.line_num + 1
        for cells in reader:
            if any(map(str.strip, cells)):
                try:
                    rows.append(_row(kind, line, headings, cells, has_decimal_commas=delimiter != ","))
                except ValueError as error:
                    problems.append(f"{path.name}, line {line}: {_cause(error)}.")
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{path}, line {line}, is not valid CSV: {error}.") from None
    return rows


def _row(kind: type[Kind], line: int, headings: list[str], cells: list[str], *, has_decimal_commas: bool) -> Kind:
    if len(cells) < len(headings) or any(cells[len(headings) :]):
        raise ValueError(f"it has {len(cells)} cells where there are {len(headings)} columns")
    values = {}
    for heading, cell in zip(headings, map(str.strip, cells), strict=False):
        # A player may well be called "null".
        if cell not in _NULLS or (cell and heading in _TEXTS[1:]):
            values[heading] = cell if heading in _TEXTS else _plain_number(heading, cell, has_decimal_commas)
    return kind.model_validate(values | {"line": line})


def _plain_number(heading: str, cell: str, has_decimal_commas: bool) -> str:
    if has_decimal_commas and heading.endswith("_seconds") and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell):
        raise ValueError(f"{heading} is {cell}, which could be thousands or a fraction: save it without grouping")
    if has_decimal_commas and re.fullmatch(r"\d+,\d+", cell):
        cell = cell.replace(",", ".")
    return re.sub(r"^(\d+)\.0$", r"\1", cell)


def _cause(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    if first["type"] == "missing" and len(first["loc"]) == 1:
        return f"{first['loc'][0]} is empty"
    rounded = ", which a spreadsheet has rounded" if re.fullmatch(r"[\d.,]+E\+\d+", str(first["input"]), re.I) else ""
    zoneless = ", which has no time zone" if first["type"] == "timezone_aware" else ""
    return f"{first['loc'][0]} cannot be {str(first['input'])[:60]!r}{rounded}{zoneless}"
