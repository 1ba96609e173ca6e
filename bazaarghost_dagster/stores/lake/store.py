"""Write and read the lake, in typed records."""

import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bazaarghost_dagster.base.errors import LakeDamaged, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import (
    AvailabilityCheck,
    ChunkKey,
    Scan,
    StoredDetection,
)
from bazaarghost_dagster.stores.lake import tables
from bazaarghost_dagster.stores.lake.delta import DeltaFolder
from bazaarghost_dagster.stores.lake.sessions import SPILL_PREFIX
from bazaarghost_dagster.stores.lake.warehouse import Row
from sfot.cards.records import BoardCard
from sfot.records import Gap, UnseenFight

# Readers share this lock, and whoever deletes files takes it alone.
READERS_LOCK = "lake-readers"
_WRITER_LOCK = "lake-writer"
_ABANDONED_SECONDS = 86_400
_POLL_SECONDS = 0.05
_BOARDS = ("board", "streamer_board")
# Each home and thread that holds the writer's lock in this process.
_writing: set[tuple[Path, int]] = set()


class LakeBusy(TransientError):
    """Readers never all let go."""


class Lake:
    """Get one from `Stores.lake`, which first brings it up to date."""

    def __init__(self, home: Home, path: Path, alert: Callable[[str], None] | None = None) -> None:
        self.home, self.path, self._alert = home, path, alert
        self.checks = Checks(self)
        self.scans = Scans(self)

    def folder(self, table: tables.Table) -> DeltaFolder:
        return DeltaFolder(self.path, table, self.damaged)

    def damaged(self, cause: str) -> LakeDamaged:
        """Alert the operator, and give the error to raise."""
        if self._alert:
            self._alert(cause)
        return LakeDamaged(cause)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep out every other writer, so that what is read stays true. The holder may take it again."""
        holder = (self.home.path, threading.get_ident())
        if holder in _writing:
            yield
            return
        with self.home.lock(_WRITER_LOCK):
            _writing.add(holder)
            try:
                yield
            finally:
                _writing.remove(holder)

    def reading(self) -> AbstractContextManager[None]:
        """No file is deleted meanwhile."""
        return self.home.lock(READERS_LOCK, shared=True)

    def earlier_rows(self, name: str) -> Iterator[Row]:
        """What can be read of a table of the catalog, as a release that still kept it here left it."""
        [table] = (each for each in tables.SNAPSHOTS if each.name == name)
        return (row for rows in self.folder(table).salvage() for row in rows.iter_rows(named=True))

    def current_files(self) -> list[Path]:
        """All that a copy of the lake needs. Call it with writers locked out, and copy while `reading`."""
        files = [self.path / "MIGRATION"]
        for folder in map(self.folder, tables.TABLES):
            files += [
                *folder.files(verified=False),
                *folder.log.glob("[0-9]*.json"),
                *folder.log.glob("[0-9]*.parquet"),
            ]
            files += folder.twins()
        return files

    def compact(self, crowded_only: bool = False, patience: float = 1800) -> int:
        """Sort the rows into files by id, and delete replaced ones. Returns how many fewer files the tables have.

        `crowded_only` is cheap enough to follow every publication, and gives way to readers instead of waiting.
        """
        fewer = 0
        for table in tables.TABLES:
            with self.locked():
                fewer += self.folder(table).optimize(crowded_only=crowded_only)
        if crowded_only:
            # Notebooks take no lock, so the files of `matchups` that one may be reading get an hour.
            self.vacuum(tables.SOURCES)
            self.vacuum([tables.MATCHUPS], spare_hours=1)
            return fewer
        self.free_space(patience)
        for spilled in self.home.folder("tmp").glob(f"{SPILL_PREFIX}*"):
            if time.time() - spilled.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(spilled)
        return fewer

    def free_space(self, patience: float) -> None:
        """Delete every replaced file, waiting so many seconds for readers to let go."""
        deadline = time.monotonic() + patience
        while not self.vacuum(tables.TABLES):
            if time.monotonic() > deadline:
                raise LakeBusy("The lake's old files were not deleted, as a query or a backup kept reading it.")
            time.sleep(_POLL_SECONDS)

    def vacuum(self, which: Iterable[tables.Table], spare_hours: int = 0) -> bool:
        """Delete replaced files, unless the lake is being read. Returns whether it did."""
        with suppress(BlockingIOError), self.locked(), self.home.lock(READERS_LOCK, wait=False):
            for table in which:
                self.folder(table).vacuum(spare_hours)
            return True
        return False


@dataclass(frozen=True)
class Checks:
    lake: Lake

    def read(self, vod_ids: Collection[str] | None) -> list[AvailabilityCheck]:
        """Oldest first."""
        with self.lake.reading():
            rows = self.lake.folder(tables.AVAILABILITY_CHECKS).read(vod_ids)
        return [AvailabilityCheck(**row) for row in rows.sort("checked_at", "vod_id").iter_rows(named=True)]

    def append(self, checks: Iterable[AvailabilityCheck]) -> None:
        with self.lake.locked():
            self.lake.folder(tables.AVAILABILITY_CHECKS).append([vars(check) for check in checks])


@dataclass(frozen=True)
class Scans:
    """A scan is spread over four tables. Its parts count only once its row in `scans` is there."""

    lake: Lake

    def read(self, vod_ids: Collection[str], crops: bool = False) -> list[Scan]:
        """In the order of their keys."""
        with self.lake.reading():
            heads = self.lake.folder(tables.SCANS).read(vod_ids).sort("vod_id", "start_second")
            scanned = set(heads["vod_id"])
            gaps = self._parts(tables.GAPS, scanned, "start")
            detections = self._parts(tables.DETECTIONS, scanned, "time")
            jpegs = self._parts(tables.CROPS, scanned if crops else (), "slot")
        scans = []
        for row in heads.iter_rows(named=True):
            key = row.pop("chunk_key")
            scan = Scan(
                key=ChunkKey(row.pop("vod_id"), row.pop("start_second"), row.pop("end_second")),
                gaps=tuple(Gap(**gap) for gap in gaps[key]),
                detections=tuple(map(_detection, detections[key])),
                unseen_fights=tuple(UnseenFight(**fight) for fight in row.pop("unseen_fights") or ()),
                crops={crop["slot"]: crop["jpeg"] for crop in jpegs[key]},
                **row,
            )
            scans.append(scan)
        return scans

    def replace(self, scans: Sequence[Scan]) -> None:
        """On the disk when this returns.

        Detections change in one commit, so no slot is lost to a kill. They go before the gaps and the scan's own row,
        which say what seconds have been seen: a kill can only understate that.
        """
        rows = {
            tables.CROPS: [_of(s) | {"slot": slot, "jpeg": jpeg} for s in scans for slot, jpeg in s.crops.items()],
            tables.DETECTIONS: [_row(detection) | _of(s) for s in scans for detection in s.detections],
            tables.GAPS: [vars(gap) | _of(s) for s in scans for gap in s.gaps],
            tables.SCANS: list(map(_head, scans)),
        }
        with self.lake.locked():
            for table in rows:
                self._replace(table, rows[table], scans)

    def replace_heads(self, scans: Sequence[Scan]) -> None:
        """Write just their rows in `scans`, which makes any parts that the other tables hold count again."""
        with self.lake.locked():
            self._replace(tables.SCANS, list(map(_head, scans)), scans)

    def purge(self, tombstones: Sequence[Scan]) -> None:
        """As `replace`, for scans that have lost their crops and names, and on a disk that may be nearly full."""
        with self.lake.locked():
            # Here the gaps grow, so they go first.
            self._replace(tables.GAPS, [vars(gap) | _of(s) for s in tombstones for gap in s.gaps], tombstones)
            keys = {str(scan.key) for scan in tombstones}
            for _ in self.lake.folder(tables.CROPS).delete_in_steps({s.key.vod_id for s in tombstones}, keys):
                self.lake.vacuum([tables.CROPS])
            self.replace(tombstones)

    def _replace(self, table: tables.Table, rows: list[Row], scans: Sequence[Scan]) -> None:
        self.lake.folder(table).replace(rows, {scan.key.vod_id for scan in scans}, {str(scan.key) for scan in scans})

    def _parts(self, table: tables.Table, vod_ids: Collection[str], order: str) -> defaultdict[str, list[Row]]:
        by_chunk = defaultdict(list)
        for row in self.lake.folder(table).read(vod_ids).drop("vod_id").sort(order).to_dicts() if vod_ids else ():
            by_chunk[row.pop("chunk_key")].append(row)
        return by_chunk


def _of(scan: Scan) -> Row:
    return {"vod_id": scan.key.vod_id, "chunk_key": str(scan.key)}


def _head(scan: Scan) -> Row:
    place = {"start_second": scan.key.start, "end_second": scan.key.end}
    return vars(scan) | _of(scan) | place | {"unseen_fights": list(map(vars, scan.unseen_fights))}


def _row(detection: StoredDetection) -> Row:
    row = vars(detection)
    return row | {name: list(map(vars, row[name])) for name in _BOARDS if row[name] is not None}


def _detection(row: Row) -> StoredDetection:
    """A row from before a column was added gets the field's default."""
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in row.items()
        if value is not None or name in tables.DETECTIONS.first_columns
    }
    boards: dict[str, Any] = {
        name: tuple(BoardCard(**card) for card in values[name]) for name in _BOARDS if name in values
    }
    return StoredDetection(**values | boards)
