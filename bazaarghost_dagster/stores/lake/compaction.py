"""Merge a table's files. Safe beside readers, writers and a crash at any point."""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import polars as pl

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.files import TEMPORARY_SUFFIX, atomically
from bazaarghost_dagster.stores.lake.store import FILES_LOCK, SPILL_PREFIX, Lake
from bazaarghost_dagster.stores.lake.tables import TABLES, VERSION, Table

COMPACTION_LOCK = "lake-compaction"
CROWDED_FILES = 50
# Files this large are left alone by routine merges, so that their cost does not grow with the lake.
SETTLED_BYTES = 2_000_000
# No merge reads much more than this, which bounds its memory and the free disk space that it needs.
MERGE_BYTES = 64_000_000
_ABANDONED_SECONDS = 86_400
_POLL_SECONDS = 0.02


class LakeBusy(TransientError):
    """Readers never all let go."""


def compact_crowded(lake: Lake) -> int:
    """Merge the small files of each table that has many. Returns how many files went.

    This runs after every publication, so it gives way to a long reader or another compaction instead of waiting.
    """
    gone = 0
    with suppress(BlockingIOError, LakeBusy), lake.home.lock(COMPACTION_LOCK, wait=False):
        for table in TABLES:
            small = [path for path in lake.files(table) if path.stat().st_size < SETTLED_BYTES]
            if len(small) >= CROWDED_FILES:
                gone += _rewrite(lake, table, small, patience=1)
    return gone


def compact_all(lake: Lake, patience: float = 1800) -> int:
    """Merge files up to a size, and free the space of every replaced row. Returns how many files went."""
    with lake.home.lock(COMPACTION_LOCK):
        _remove_leftovers(lake)
        return sum(_rewrite(lake, table, lake.files(table), patience) for table in TABLES)


def _rewrite(lake: Lake, table: Table, files: list[Path], patience: float) -> int:
    # Rows are chosen by key and version alone, so the wide columns of the whole table are never in memory.
    # Files are read one by one: given a thousand lazy scans at once, Polars starts a thread for each.
    versions = [
        _read(path, [*table.key, VERSION]).with_columns(file=pl.lit(number, pl.Int32)).with_row_index("position")
        for number, path in enumerate(files)
    ]
    newest = pl.concat(versions).sort(VERSION, "file").unique(table.key, keep="last")
    kept = {number: rows["position"] for (number,), rows in newest.group_by("file")}
    gone = 0
    for group in _groups(files):
        positions = {files[number]: kept.get(number, pl.Series(dtype=pl.UInt32)) for number in group}
        if len(group) > 1 or len(kept.get(group[0], ())) < len(versions[group[0]]):
            _replace(lake, table, positions, patience)
            gone += len(group) - 1
    return gone


def _groups(files: list[Path]) -> Iterator[list[int]]:
    """Runs of neighbouring files, by their numbers, each within `MERGE_BYTES` or of one file."""
    group: list[int] = []
    total = 0
    for number, path in enumerate(files):
        size = path.stat().st_size
        if group and total + size > MERGE_BYTES:
            yield group
            group, total = [], 0
        group.append(number)
        total += size
    yield group


def _replace(lake: Lake, table: Table, positions: dict[Path, pl.Series], patience: float) -> None:
    """Replace the files by one that holds their rows at these positions."""
    rows = pl.concat(_read(path)[kept] for path, kept in positions.items())
    last = max(positions)
    merged = last.with_name(f"{last.stem.partition('-')[0]}-{uuid.uuid4().hex[:8]}.parquet")
    with ExitStack() as locks:
        with atomically(merged) as temporary:
            # In key order, so that a reader of one VOD can skip most row groups.
            rows.sort(table.key).write_parquet(temporary, row_group_size=table.row_group)
            locks.enter_context(_without_readers(lake, patience))
            locks.enter_context(lake.home.lock(table.write_lock))
        for path in positions:
            path.unlink()


@contextmanager
def _without_readers(lake: Lake, patience: float) -> Iterator[None]:
    deadline = time.monotonic() + patience
    with ExitStack() as lock:
        while True:
            try:
                lock.enter_context(lake.home.lock(FILES_LOCK, wait=False))
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise LakeBusy("The lake was not compacted, as a query or a backup kept reading it.") from None
                time.sleep(_POLL_SECONDS)
        yield


def _read(path: Path, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.read_parquet(path, columns=columns, glob=False, hive_partitioning=False)


def _remove_leftovers(lake: Lake) -> None:
    """What killed writers and queries left behind."""
    for path in (*lake.path.glob(f"*/.*{TEMPORARY_SUFFIX}"), *lake.home.folder("tmp").glob(f"{SPILL_PREFIX}*")):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
