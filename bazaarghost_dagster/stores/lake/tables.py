"""The lake's tables. A row replaces any earlier row with the same key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import polars as pl

TIMESTAMP = pl.Datetime("us", "UTC")
VERSION = "row_version"
# The state of what pruning leaves of a detection: its slot and time, so that a rescan gives it its old id.
PRUNED = "pruned"


@dataclass(frozen=True)
class Table:
    name: str
    key: tuple[str, ...]
    columns: Mapping[str, Any]
    # A reader decodes whole groups of this many rows.
    row_group: int = 20_000

    @property
    def write_lock(self) -> str:
        return f"lake-{self.name}"

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({**self.columns, VERSION: pl.Int64})

    def frame(self, rows: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
        return pl.DataFrame([_column(name, kind, [row[name] for row in rows]) for name, kind in self.columns.items()])


def _column(name: str, kind: Any, values: list[Any]) -> pl.Series:
    if not isinstance(kind, pl.List):
        return pl.Series(name, values, kind)
    # Given nested values, Polars is slow, and guesses each field's type from its first: 7 and 7.5 would not mix.
    items = [item for value in values for item in value]
    assert isinstance(kind.inner, pl.Struct)
    flat = pl.DataFrame([pl.Series(f.name, [item[f.name] for item in items], f.dtype) for f in kind.inner.fields])
    structs, ends = flat.to_struct(), accumulate(map(len, values))
    return pl.Series(name, [structs[end - len(value) : end] for end, value in zip(ends, values, strict=True)], kind)


STREAMERS = Table(
    "streamers",
    key=("streamer_id",),
    columns={
        "streamer_id": pl.String,
        "login": pl.String,
        "display_name": pl.String,
        "avatar_url": pl.String,
        "retention_days": pl.Int32,
    },
)

VODS = Table(
    "vods",
    key=("vod_id",),
    columns={
        "vod_id": pl.String,
        "platform": pl.String,
        "streamer_id": pl.String,
        "source": pl.String,
        "title": pl.String,
        "started_at": TIMESTAMP,
        "duration": pl.Int32,
        "expires": pl.Boolean,
    },
)

SEGMENTS = Table(
    "segments",
    key=("vod_id",),
    columns={
        "vod_id": pl.String,
        "presence": pl.String,
        "problem": pl.String,
        "recorded_seconds": pl.Int32,
        "recording": pl.Boolean,
        "spans": pl.List(pl.Struct({"start_second": pl.Int32, "end_second": pl.Int32})),
    },
)

# A chunk's detections share its row, so that a rescan replaces them all in one rename.
SCANS = Table(
    "scans",
    key=("vod_id", "chunk_key"),
    columns={
        "vod_id": pl.String,
        "chunk_key": pl.String,
        "start_second": pl.Int32,
        "end_second": pl.Int32,
        "scanned_at": TIMESTAMP,
        "worker_version": pl.Int32,
        "profile_digest": pl.String,
        "gaps": pl.List(pl.Struct({"start": pl.Float64, "end": pl.Float64, "reason": pl.String})),
        "detections": pl.List(
            pl.Struct(
                {
                    "slot": pl.Int32,
                    "time": pl.Float64,
                    "name": pl.String,
                    "state": pl.String,
                    "rank": pl.String,
                    "confidence": pl.Float64,
                }
            )
        ),
        # A column apart, so that queries which show no pictures never read them.
        "crops": pl.List(pl.Struct({"slot": pl.Int32, "jpeg": pl.Binary})),
    },
    row_group=500,
)

AVAILABILITY_CHECKS = Table(
    "availability_checks",
    key=("vod_id", "checked_at"),
    columns={"vod_id": pl.String, "checked_at": TIMESTAMP, "state": pl.String, "reason": pl.String},
)

TABLES = (STREAMERS, VODS, SEGMENTS, SCANS, AVAILABILITY_CHECKS)
