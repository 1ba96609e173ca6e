"""One Delta table on the local disk. The caller holds the lake's locks.

Polars writes the files and `deltalake` commits them. `write_deltalake` and `optimize` would do both, but they commit
before the files are synced and give them no checksum, and a replacement by predicate opens every file whose range of
keys could hold the rows. No file is read before its checksum is verified.
"""

import io
import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl
from deltalake import DeltaTable, Schema
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction, RemoveAction

from bazaarghost_dagster.base.errors import LakeDamaged
from bazaarghost_dagster.base.files import sync
from bazaarghost_dagster.stores.lake import checksums
from bazaarghost_dagster.stores.lake.checksums import LOG_FOLDER, TWINS_FOLDER, Damage
from bazaarghost_dagster.stores.lake.tables import CROPS, Table

Rows = Sequence[Mapping[str, Any]] | pl.DataFrame

CROWDED_FILES = 50
_ROW_GROUPS_A_FILE = 6
_PROPERTIES = {
    # Opening a table replays the commits since its last checkpoint.
    "delta.checkpointInterval": "10",
    "delta.logRetentionDuration": "interval 1 hour",
    "delta.deletedFileRetentionDuration": "interval 1 hour",
    # Only `vacuum` deletes, so that nothing vanishes under a backup.
    "delta.enableExpiredLogCleanup": "false",
}


class DeltaFolder:
    def __init__(self, lake_path: Path, table: Table, refuse: Callable[[str], LakeDamaged]) -> None:
        self.table, self.path, self._refuse = table, lake_path / table.name, refuse
        self.log, self._twins = self.path / LOG_FOLDER, self.path / TWINS_FOLDER

    def create(self, schema: pl.Schema) -> None:
        properties = {**_PROPERTIES, "delta.dataSkippingStatsColumns": self.table.key}
        DeltaTable.create(self.path, Schema.from_arrow(schema), configuration=properties)
        self._sync_commit(0)
        sync(self.path)

    def add_columns(self, schema: pl.Schema) -> None:
        """Those that the table lacks."""
        delta = self._open()
        present = _schema(delta)
        if missing := [field for field in Schema.from_arrow(schema).fields if field.name not in present]:
            delta.alter.add_columns(missing)
            self._sync_commit(delta.version())

    def files(self, ids: Collection[str] | None = None, *, verified: bool = True) -> list[Path]:
        """All, or those that may hold these ids."""
        files = self._files(self._open(), ids)
        return self._verified(files) if verified else files

    def holding(self, ids: Collection[str]) -> list[Path]:
        """Just the files that do hold these ids, verified."""
        return self._holding(self._open(), ids)

    def twins(self) -> list[Path]:
        return sorted(self._twins.glob("[0-9]*"))

    def log_damage(self) -> list[Damage]:
        opened = self._try_opening()
        return [] if isinstance(opened, DeltaTable) else [opened]

    def damage(self) -> list[Damage]:
        return self.log_damage() or checksums.damage_among(self.files(verified=False))

    def drop(self, files: list[Path]) -> None:
        """Take them out of the table, with whatever rows they held."""
        self._commit(self._open(), [], files)

    def read(self, ids: Collection[str] | None) -> pl.DataFrame:
        delta = self._open()
        if ids is None:
            return _scan(self._verified(self._files(delta, None)), _schema(delta)).collect()
        return _scan(self._holding(delta, ids), _schema(delta)).filter(_among(self.table.key, ids)).collect()

    def ids(self) -> set[str]:
        return {key for path in self.files() for key in _keys_in(path, self.table.key)}

    def salvage(self) -> Iterator[pl.DataFrame]:
        """The rows of the whole files, without the log. The newest file that has a row's owner wins."""
        owner, taken = self.table.owner, None
        for path in sorted(self.path.glob("part-*.parquet"), reverse=True):
            if not checksums.damage_among([path]):
                rows = pl.read_parquet(path.read_bytes())
                taken = rows.select(owner).clear() if taken is None else taken
                yield (rows := rows.join(taken, on=owner, how="anti", maintain_order="left"))
                taken = pl.concat([taken, rows.select(owner).unique()])

    def append(self, rows: Rows) -> None:
        delta = self._open()
        self._commit(delta, self._write_new(_frame(rows, _schema(delta))), [])

    def replace(self, rows: Rows, ids: Collection[str], chunk_keys: Collection[str] | None = None) -> set[str]:
        """In one commit, make these the only rows of the ids, or of just those chunks of theirs.

        Returns the ids or chunks that differed. The others are not written.
        """
        delta = self._open()
        schema, files = _schema(delta), self._holding(delta, ids)
        owner, owners = (self.table.key, ids) if chunk_keys is None else ("chunk_key", chunk_keys)
        theirs = _among(self.table.key, ids) & _among(owner, owners)
        stored = _scan(files, schema, "file").filter(theirs).collect() if files else pl.DataFrame()
        new = _frame(rows, schema)
        if stored.is_empty():
            self._commit(delta, self._write_new(new), [])
            return set(new[owner])
        both = pl.concat([stored.drop("file"), new])
        changed = set(both.filter(both.is_unique())[owner])
        stale = sorted(map(Path, set(stored.filter(_among(owner, changed))["file"])))
        added = self._write_new(new.filter(_among(owner, changed)))
        for path in stale:
            added += self._write(_scan([path], schema).filter(~_among(owner, changed)).collect())
        self._commit(delta, added, stale)
        return changed

    def delete_file_by_file(self, ids: Collection[str], chunk_keys: Collection[str]) -> Iterator[None]:
        """Delete these chunks' rows, pausing after each file so that the caller can free its space."""
        for path in self._holding(self._open(), ids):
            delta = self._open()
            kept = _scan([path], _schema(delta)).filter(~_among("chunk_key", chunk_keys)).collect()
            self._commit(delta, self._write(kept), [path])
            yield

    def optimize(self, *, crowded_only: bool) -> int:
        """Merge small files. Returns how many fewer there are."""
        delta = self._open()
        files = self._files(delta, None)
        self._verified([path for path in files if not path.exists()])
        small = sorted(path for path in files if path.stat().st_size < self.table.file_bytes / 2)
        if len(small) < (CROWDED_FILES if crowded_only else 2):
            return 0
        groups: list[list[Path]] = [[]]
        room = self.table.file_bytes
        for path in self._verified(small):
            if (room := room - path.stat().st_size) < 0:
                groups.append([])
                room = self.table.file_bytes - path.stat().st_size
            groups[-1].append(path)
        merged = (_scan(group, _schema(delta)).sort(self.table.key, maintain_order=True).collect() for group in groups)
        self._commit(delta, [action for rows in merged for action in self._write(rows)], small)
        return len(small) - len(groups)

    def vacuum(self, spare_hours: int = 0) -> None:
        """Delete the files that were replaced or never committed, and the log from before an old checkpoint."""
        delta = self._open()
        if len(list(self.path.glob("*.parquet*"))) > len(delta.file_uris()):
            before = delta.version()
            delta.vacuum(spare_hours, dry_run=False, enforce_retention_duration=False, full=True)
            for version in range(before + 1, delta.version() + 1):
                self._sync_commit(version)
        self._drop_old_twins()
        delta.cleanup_metadata()

    def _open(self) -> DeltaTable:
        if isinstance(opened := self._try_opening(), Damage):
            raise self._refuse(str(opened))
        return opened

    def _try_opening(self) -> DeltaTable | Damage:
        if not self.log.is_dir():
            return Damage(self.log if self.path.is_dir() else self.path, "is missing")
        for damage in checksums.damage_among(twins := self.twins()):
            return damage
        try:
            newest = max((path.stem for path in self.log.glob("*.json")), default="")
            delta = _opened(self.path, (newest, *twins))
            # A commit moves the object on, and the folder may since have been put back.
            return delta if f"{delta.version():020}" == newest else DeltaTable(self.path)
        except DeltaError as error:
            return Damage(self.log, f"is not a whole Delta log ({str(error).splitlines()[0][:200]})")

    def _verified(self, files: list[Path]) -> list[Path]:
        for damage in checksums.damage_among(files):
            raise self._refuse(str(damage))
        return files

    def _files(self, delta: DeltaTable, ids: Collection[str] | None) -> list[Path]:
        if ids is not None and not ids:
            return []
        narrowing = None if ids is None else [(self.table.key, ">=", min(ids)), (self.table.key, "<=", max(ids))]
        return [self.path / uri.rpartition("/")[2] for uri in delta.file_uris(file_pruning_predicate=narrowing)]

    def _holding(self, delta: DeltaTable, ids: Collection[str]) -> list[Path]:
        """VODs are not scanned in the order of their ids, so the log's ranges rule out few merged files."""
        files, key = self._files(delta, ids), self.table.key
        # Pictures are too many bytes to verify for the sake of their keys, unless those cannot be read.
        if self.table is CROPS:
            with suppress(OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
                files = [path for path in files if not _keys_in(path, key).isdisjoint(ids)]
        return [path for path in self._verified(files) if not _keys_in(path, key).isdisjoint(ids)]

    def _write_new(self, rows: pl.DataFrame) -> list[AddAction]:
        if not rows[self.table.key].is_sorted():
            rows = rows.sort(self.table.key, maintain_order=True)
        parts = rows.iter_slices(_ROW_GROUPS_A_FILE * self.table.row_group)
        return [action for part in parts for action in self._write(part)]

    def _write(self, rows: pl.DataFrame) -> list[AddAction]:
        if rows.is_empty():
            return []
        content, key = io.BytesIO(), self.table.key
        rows.write_parquet(content, row_group_size=self.table.row_group)
        content.seek(0)
        path = self.path / checksums.data_file_name(content)
        path.write_bytes(content.getbuffer())
        sync(path)
        bounds = {"minValues": {key: rows[key].min()}, "maxValues": {key: rows[key].max()}, "nullCount": {key: 0}}
        statistics = json.dumps({"numRecords": len(rows), **bounds})
        return [AddAction(path.name, path.stat().st_size, {}, _now_ms(), True, statistics)]

    def _commit(self, delta: DeltaTable, added: list[AddAction], removed: list[Path]) -> None:
        if not added and not removed:
            return
        sync(self.path)
        removals = [RemoveAction(path.name, True, _now_ms(), None, {}) for path in removed]
        version = delta.version() + 1
        delta.create_write_transaction([*added, *removals], "append", delta.schema())
        self._sync_commit(version)

    def _sync_commit(self, version: int) -> None:
        """`deltalake` never syncs."""
        commit, checkpoint = self.log / f"{version:020}.json", self.log / f"{version:020}.checkpoint.parquet"
        has_checkpoint = checkpoint.exists()
        sync(commit, *([checkpoint, self.log / "_last_checkpoint"] if has_checkpoint else []), self.log)
        self._twins.mkdir(exist_ok=True)
        for path in [commit, checkpoint] if has_checkpoint else [commit]:
            checksums.add_twin(path)
        if has_checkpoint:
            self._drop_old_twins()

    def _drop_old_twins(self) -> None:
        """The log before the newest checkpoint is no longer read, and in time is deleted."""
        newest = max((path.name.partition(".")[0] for path in self.log.glob("*.checkpoint.parquet")), default="")
        for twin in self.twins():
            if twin.name < newest:
                twin.unlink()


@lru_cache(maxsize=12)
def _opened(path: Path, _state_of_its_log: tuple[object, ...]) -> DeltaTable:
    """A publication opens each table several times, and replaying the log is the largest part of its cost."""
    return DeltaTable(path)


@lru_cache(maxsize=4096)
def _keys_in(path: Path, key: str) -> frozenset[str]:
    """Files never change, so a process reads this once for each."""
    return frozenset(pl.read_parquet(path, columns=[key], glob=False, hive_partitioning=False)[key].unique().to_list())


def _scan(files: list[Path], schema: pl.Schema, file_column: str | None = None) -> pl.LazyFrame:
    if not files:
        return pl.LazyFrame(schema=schema)
    return pl.scan_parquet(
        files,
        schema=schema,
        missing_columns="insert",
        glob=False,
        hive_partitioning=False,
        include_file_paths=file_column,
    )


def _frame(rows: Rows, schema: pl.Schema) -> pl.DataFrame:
    """The table's columns alone, null where the rows have none."""
    if isinstance(rows, pl.DataFrame):
        return rows.match_to_schema(schema, missing_columns="insert", extra_columns="ignore")
    return pl.DataFrame([pl.Series(name, [row.get(name) for row in rows], kind) for name, kind in schema.items()])


def _schema(delta: DeltaTable) -> pl.Schema:
    return pl.Schema(delta.schema().to_arrow())


def _among(column: str, values: Collection[str]) -> pl.Expr:
    return pl.col(column).is_in(list(values))


def _now_ms() -> int:
    return time.time_ns() // 1_000_000
