"""The lake's tables as they were first made, and the migrations that have added columns since. Types are DuckDB's."""

from collections.abc import Mapping
from dataclasses import dataclass

# As the file `FORMAT` in the lake's folder says.
FORMAT = 2


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    # Rows are looked up by the first column, which alone has statistics in the Delta log.
    first_columns: Mapping[str, str]
    # Replacing a row rewrites its file, so files stay at a few hundred kilobytes.
    rows_a_file: int = 5_000

    @property
    def key(self) -> str:
        return next(iter(self.first_columns))

    @property
    def owner(self) -> list[str]:
        """The columns whose values are shared by the rows that are written and replaced together."""
        return [self.key, *(name for name in ("chunk_key", "checked_at") if name in self.first_columns)]

    @property
    def columns(self) -> dict[str, str]:
        added = {new.name: new.type for new in MIGRATIONS.values() if new.table is self}
        return {**self.first_columns, **added}


@dataclass(frozen=True)
class NewColumn:
    table: Table
    name: str
    type: str


_CHUNK = {"vod_id": "varchar", "chunk_key": "varchar"}
_BOARD = "struct(slot integer, size integer, id varchar, name varchar)[]"
_ROWS_WITH_BOARDS = 1_500

STREAMERS = Table(
    "streamers",
    {
        "streamer_id": "varchar",
        "login": "varchar",
        "display_name": "varchar",
        "avatar_url": "varchar",
        "retention_days": "integer",
    },
)
VODS = Table(
    "vods",
    {
        "vod_id": "varchar",
        "platform": "varchar",
        "streamer_id": "varchar",
        "source": "varchar",
        "title": "varchar",
        "started_at": "timestamptz",
        "duration": "integer",
        "expires": "boolean",
    },
)
SEGMENTS = Table(
    "segments",
    {
        "vod_id": "varchar",
        "presence": "varchar",
        "problem": "varchar",
        "recorded_seconds": "integer",
        "recording": "boolean",
        "spans": "struct(start_second integer, end_second integer)[]",
    },
)
SCANS = Table(
    "scans",
    {
        **_CHUNK,
        "start_second": "integer",
        "end_second": "integer",
        "scanned_at": "timestamptz",
        "worker_version": "integer",
        "profile_digest": "varchar",
    },
)
GAPS = Table("gaps", {**_CHUNK, "start": "double", "end": "double", "reason": "varchar"})
DETECTIONS = Table(
    "detections",
    {
        **_CHUNK,
        "slot": "integer",
        "time": "double",
        "name": "varchar",
        "state": "varchar",
        "rank": "varchar",
        "confidence": "double",
    },
    _ROWS_WITH_BOARDS,
)
CROPS = Table("crops", {**_CHUNK, "slot": "integer", "jpeg": "blob"}, rows_a_file=200)
AVAILABILITY_CHECKS = Table(
    "availability_checks", {"vod_id": "varchar", "checked_at": "timestamptz", "state": "varchar", "reason": "varchar"}
)
# Its other columns are those of the model `matchups`.
MATCHUPS = Table("matchups", {"vod_id": "varchar"}, _ROWS_WITH_BOARDS)

# What the models read. A scan comes before its parts: readers go down this list, and writers go up it.
SOURCES = (SCANS, GAPS, DETECTIONS, CROPS, AVAILABILITY_CHECKS)
# What is verified, repaired and backed up.
TABLES = (*SOURCES, MATCHUPS)
# Postgres owns these rows, so a lost table is simply written again.
SNAPSHOTS = (STREAMERS, VODS, SEGMENTS)

# Add the next number, and never change a released one. Older rows read as null.
MIGRATIONS = {
    1: NewColumn(DETECTIONS, "flags", "varchar[]"),
    2: NewColumn(DETECTIONS, "day", "integer"),
    3: NewColumn(DETECTIONS, "wins", "integer"),
    4: NewColumn(DETECTIONS, "winner", "varchar"),
    5: NewColumn(DETECTIONS, "decided", "double"),
    6: NewColumn(DETECTIONS, "board", _BOARD),
    7: NewColumn(DETECTIONS, "streamer_board", _BOARD),
    8: NewColumn(DETECTIONS, "hero", "varchar"),
    9: NewColumn(DETECTIONS, "streamer_hero", "varchar"),
    10: NewColumn(SCANS, "fights_on_clock", "integer"),
    11: NewColumn(SCANS, "unseen_fights", 'struct(start double, "end" double, day integer)[]'),
    12: NewColumn(SCANS, "cards_digest", "varchar"),
    13: NewColumn(SCANS, "weights_digest", "varchar"),
}
