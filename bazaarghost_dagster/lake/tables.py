"""The lake's tables. A row replaces any earlier row with the same key."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

TIMESTAMP = pl.Datetime("us", "UTC")
VERSION = "row_version"


@dataclass(frozen=True)
class Table:
    name: str
    key: tuple[str, ...]
    columns: Mapping[str, Any]

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({**self.columns, VERSION: pl.Int64})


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
)

AVAILABILITY_CHECKS = Table(
    "availability_checks",
    key=("vod_id", "checked_at"),
    columns={"vod_id": pl.String, "checked_at": TIMESTAMP, "state": pl.String, "reason": pl.String},
)

TABLES = (STREAMERS, VODS, SEGMENTS, SCANS, AVAILABILITY_CHECKS)
