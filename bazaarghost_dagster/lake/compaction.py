"""Merge a table's files. Safe beside readers, writers and a crash at any point."""

import time
import uuid
from contextlib import suppress
from pathlib import Path

import polars as pl

from bazaarghost_dagster.files import TEMPORARY_SUFFIX, atomically
from bazaarghost_dagster.lake.store import FILES_LOCK, Lake
from bazaarghost_dagster.lake.tables import TABLES, VERSION, Table

CROWDED_FILES = 100
# Files this large are left alone by routine merges, so that their cost does not grow with the lake.
SETTLED_BYTES = 2_000_000
_ROW_GROUP = 2_000
_ABANDONED_SECONDS = 86_400


def compact_crowded(lake: Lake) -> int:
    """Merge the small files of each table that has many. Returns how many files went."""
    with lake.home.lock("lake-compaction"):
        small = [(table, [p for p in lake.files(table) if p.stat().st_size < SETTLED_BYTES]) for table in TABLES]
        return sum(_merge(lake, table, files) for table, files in small if len(files) >= CROWDED_FILES)


def compact_all(lake: Lake) -> int:
    """Rewrite each table as one file, which also frees the space of replaced rows. Returns how many files went."""
    with lake.home.lock("lake-compaction"):
        for leftover in lake.path.glob(f"*/.*{TEMPORARY_SUFFIX}"):
            with suppress(FileNotFoundError):
                if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                    leftover.unlink()
        return sum(_merge(lake, table, lake.files(table)) for table in TABLES)


def _merge(lake: Lake, table: Table, files: list[Path]) -> int:
    if len(files) < 2:
        return 0
    rows = pl.scan_parquet(files, glob=False, hive_partitioning=False).with_row_index("position")
    # Choose by key and version alone, so that the wide columns stream through and are never all in memory.
    current = rows.select("position", *table.key, VERSION).sort(VERSION).unique(table.key, keep="last")
    positions = current.collect()["position"]
    highest_version = files[-1].stem.partition("-")[0]
    with atomically(files[0].with_name(f"{highest_version}-{uuid.uuid4().hex[:8]}.parquet")) as temporary:
        kept = rows.filter(pl.col("position").is_in(positions.implode())).drop("position")
        kept.sink_parquet(temporary, row_group_size=_ROW_GROUP)
    with lake.home.lock(FILES_LOCK), lake.home.lock(f"lake-{table.name}"):
        for path in files:
            path.unlink()
    return len(files) - 1
