"""One Delta table on the local disk. The caller holds the lake's locks.

Polars writes the files and `deltalake` commits them. `write_deltalake` and `optimize` would do both, but they commit
before the files are synced and give them no checksum, and a replacement by predicate opens every file whose range of
keys could hold the rows. No file is read before its checksum is verified.
"""

import io
import json
import shutil
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl
from deltalake import DeltaTable, Schema
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction, RemoveAction

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.errors import LakeDamaged
from bazaarghost_dagster.base.files import sync
from bazaarghost_dagster.stores.lake import checksums
from bazaarghost_dagster.stores.lake.checksums import LOG_FOLDER, TWINS_FOLDER, Damage
from bazaarghost_dagster.stores.lake.layout import runs_to_rewrite
from bazaarghost_dagster.stores.lake.tables import Table

Rows = Sequence[Mapping[str, Any]] | pl.DataFrame

CROWDED_FILES = 50
_FILES_AT_A_TIME = 16
_PROPERTIES = {
    # Opening a table replays the commits since its last checkpoint.
    "delta.checkpointInterval": "10",
    "delta.logRetentionDuration": "interval 1 hour",
    "delta.deletedFileRetentionDuration": "interval 1 hour",
    # Only `vacuum` deletes, so that nothing vanishes under a backup.
    "delta.enableExpiredLogCleanup": "false",
}


@dataclass(frozen=True)
class _Version:
    """The table as its newest commit left it."""

    delta: DeltaTable
    schema: pl.Schema
    # By file name: its rows, and its lowest and highest id.
    files: dict[str, tuple[int, str, str]]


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
        now = self._open()
        if missing := [field for field in Schema.from_arrow(schema).fields if field.name not in now.schema]:
            DeltaTable(self.path).alter.add_columns(missing)
            self._sync_commit(now.delta.version() + 1)

    def files(self, ids: Collection[str] | None = None, *, verified: bool = True) -> list[Path]:
        """All, or those that may hold these ids."""
        files = self._files(self._open(), ids)
        return self._verified(files) if verified else files

    def holding(self, ids: Collection[str]) -> list[Path]:
        """Verified, and with few among them that do not hold any of these ids."""
        return self._holding(self._open(), ids)

    def twins(self) -> list[Path]:
        return sorted(self._twins.glob("[0-9]*"), key=str)

    def log_damage(self) -> list[Damage]:
        opened = self._try_opening()
        return [] if isinstance(opened, _Version) else [opened]

    def damage(self) -> list[Damage]:
        return self.log_damage() or checksums.damage_among(self.files(verified=False))

    def drop(self, files: list[Path]) -> None:
        """Take them out of the table, with whatever rows they held."""
        self._commit(self._open(), [], files)

    def read(self, ids: Collection[str] | None, columns: Sequence[str] = ("*",)) -> pl.DataFrame:
        now = self._open()
        if ids is None:
            return _scan(self.files(), now.schema).select(columns).collect()
        return _scan(self._holding(now, ids), now.schema).filter(_among(self.table.key, ids)).select(columns).collect()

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
        now = self._open()
        self._commit(now, self._write(_frame(rows, now.schema)), [])

    def replace(self, rows: Rows, ids: Collection[str], chunk_keys: Collection[str] | None = None) -> set[str]:
        """In one commit, make these the only rows of the ids, or of just those chunks of theirs.

        Returns the ids or chunks that differed. The others are not written.
        """
        now = self._open()
        owner, owners = (self.table.key, ids) if chunk_keys is None else ("chunk_key", chunk_keys)
        new, files = _frame(rows, now.schema), self._holding(now, ids)
        stored = _scan(files, now.schema, "file").filter(_among(owner, owners)).collect() if files else pl.DataFrame()
        if stored.is_empty():
            self._commit(now, self._write(new), [])
            return set(new[owner])
        both = pl.concat([stored.drop("file"), new])
        if changed := set(both.filter(both.is_unique())[owner]):
            stale = sorted(map(Path, set(stored.filter(_among(owner, changed))["file"])))
            self._rewrite(now, stale, _among(owner, changed), self._write(new.filter(_among(owner, changed))))
        return changed

    def delete_in_steps(self, ids: Collection[str], chunk_keys: Collection[str]) -> Iterator[None]:
        """Delete these chunks' rows, pausing after every few files so that the caller can free their space."""
        for files in in_batches(self.holding(ids), _FILES_AT_A_TIME):
            self._rewrite(self._open(), files, _among("chunk_key", chunk_keys), [])
            yield

    def optimize(self, *, crowded_only: bool) -> int:
        """Sort the rows into files by id, or only those of a crowd of small files. Returns how many files fewer."""
        now, key, size = self._open(), self.table.key, self.table.rows_a_file
        files = [self.path / name for name, (rows, *_) in now.files.items() if rows < size / 2 or not crowded_only]
        if crowded_only and len(files) < CROWDED_FILES:
            return 0
        counts = {path: _keys_in(path, key) for path in self._verified(sorted(files))}
        runs = runs_to_rewrite(list(counts.values()), size)
        moving = {each for run in runs for each in run}
        stale = [path for path in counts if not moving.isdisjoint(counts[path])]
        # The old files stay until the commit, and tidiness is not worth a full disk.
        if not crowded_only and 2 * sum(path.stat().st_size for path in stale) > shutil.disk_usage(self.path).free:
            return self.optimize(crowded_only=True)
        rows, added = Counter[str](), []
        for path in stale:
            rows.update(counts[path])
        for run in runs:
            for ids in in_batches(run, len(run), rows.__getitem__, 4 * _FILES_AT_A_TIME * size):
                sources = [path for path in stale if not counts[path].keys().isdisjoint(ids)]
                added += self._write(_scan(sources, now.schema).filter(_among(key, ids)).collect())
        self._commit(now, added, stale)
        return len(stale) - len(added)

    def vacuum(self, spare_hours: int = 0) -> None:
        """Delete the files that were replaced or never committed, and the log from before an old checkpoint."""
        listed, delta = self._open().files, DeltaTable(self.path)
        if len(list(self.path.glob("*.parquet*"))) > len(listed):
            before = delta.version()
            delta.vacuum(spare_hours, dry_run=False, enforce_retention_duration=False, full=True)
            for version in range(before + 1, delta.version() + 1):
                self._sync_commit(version)
        self._drop_old_twins()
        delta.cleanup_metadata()

    def _open(self) -> _Version:
        if isinstance(opened := self._try_opening(), Damage):
            raise self._refuse(str(opened))
        return opened

    def _try_opening(self) -> _Version | Damage:
        if not self.log.is_dir():
            return Damage(self.log if self.path.is_dir() else self.path, "is missing")
        for damage in checksums.damage_among(twins := self.twins()):
            return damage
        try:
            newest = max((path.name for path in self.log.iterdir() if path.name.endswith(".json")), default="")
            return _opened(self.path, self.table.key, (newest, *twins))
        except DeltaError as error:
            return Damage(self.log, f"is not a whole Delta log ({str(error).splitlines()[0][:200]})")

    def _verified(self, files: list[Path]) -> list[Path]:
        for damage in checksums.damage_among(files):
            raise self._refuse(str(damage))
        return files

    def _files(self, now: _Version, ids: Collection[str] | None) -> list[Path]:
        ordered = sorted(ids or ())
        return [
            self.path / name
            for name, (_, lowest, highest) in now.files.items()
            if ids is None or bisect_left(ordered, lowest) < bisect_right(ordered, highest)
        ]

    def _holding(self, now: _Version, ids: Collection[str]) -> list[Path]:
        """Until the next compaction, a new file may span ids that it does not hold. Many of those are worth a look."""
        files, key = self._verified(self._files(now, ids)), self.table.key
        if len(files) <= len(ids):
            return files
        return [path for path in files if not _keys_in(path, key).keys().isdisjoint(ids)]

    def _rewrite(self, now: _Version, files: list[Path], unwanted: pl.Expr, added: list[AddAction]) -> None:
        kept = (_scan([path], now.schema).filter(~unwanted).collect() for path in files)
        self._commit(now, [*added, *(action for rows in kept for action in self._write(rows))], files)

    def _write(self, rows: pl.DataFrame) -> list[AddAction]:
        """In files of about equal size, with all of an id's rows in one."""
        key, count = self.table.key, round(len(rows) / self.table.rows_a_file)
        if not rows[key].is_sorted():
            rows = rows.sort(key, maintain_order=True)
        ids = rows[key].to_list()
        cuts = sorted({len(ids), 0, *(bisect_left(ids, ids[len(ids) * part // count]) for part in range(count))})
        return [self._write_file(rows.slice(start, end - start), ids[start:end]) for start, end in pairwise(cuts)]

    def _write_file(self, rows: pl.DataFrame, ids: list[str]) -> AddAction:
        content, key = io.BytesIO(), self.table.key
        rows.write_parquet(content)
        content.seek(0)
        path = self.path / checksums.data_file_name(content)
        path.write_bytes(content.getbuffer())
        sync(path)
        bounds = {"minValues": {key: ids[0]}, "maxValues": {key: ids[-1]}, "nullCount": {key: 0}}
        statistics = json.dumps({"numRecords": len(rows), **bounds})
        return AddAction(path.name, path.stat().st_size, {}, _now_ms(), True, statistics)

    def _commit(self, now: _Version, added: list[AddAction], removed: list[Path]) -> None:
        if not added and not removed:
            return
        sync(self.path)
        removals = [RemoveAction(path.name, True, _now_ms(), None, {}) for path in removed]
        version = now.delta.version() + 1
        now.delta.create_write_transaction([*added, *removals], "append", now.delta.schema())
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
def _opened(path: Path, key: str, _state_of_its_log: tuple[object, ...]) -> _Version:
    """A publication opens each table several times, and replaying the log is the largest part of its cost."""
    delta = DeltaTable(path)
    actions = delta.get_add_actions(flatten=True)
    wanted = ("path", "num_records", f"min.{key}", f"max.{key}") if actions.num_rows else ()
    files = zip(*(actions.column(name).to_pylist() for name in wanted), strict=True)
    return _Version(delta, pl.Schema(delta.schema().to_arrow()), {file[0]: file[1:] for file in files})


@lru_cache(maxsize=4096)
def _keys_in(path: Path, key: str) -> Counter[str]:
    """Its rows by id. Files never change, so a process reads this once for each."""
    return Counter(pl.read_parquet(path, columns=[key], glob=False, hive_partitioning=False)[key].to_list())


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


def _among(column: str, values: Collection[str]) -> pl.Expr:
    return pl.col(column).is_in(list(values))


def _now_ms() -> int:
    return time.time_ns() // 1_000_000
