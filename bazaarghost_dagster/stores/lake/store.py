"""Write and read the lake.

A table is a folder of Parquet files that are never edited. Each write adds a file whose rows carry a higher
version than any before, and readers keep the highest version of each key. Seeing a row twice is therefore
harmless, which is what makes compaction safe.
"""

import glob
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.lake.tables import SCANS, TABLES, VERSION, Table

FORMAT_VERSION = 1
# Readers share this lock; whoever deletes files takes it alone.
FILES_LOCK = "lake-files"
# Lies in the home while a restore swaps the lake and the database, which cannot be done in one step.
RESTORE_MARKER = "RESTORING"
SPILL_PREFIX = "duckdb-"

Row = dict[str, Any]
Rows = Sequence[Mapping[str, Any]] | pl.DataFrame
Session = duckdb.DuckDBPyConnection


class Lake:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.path = home.folder("lake")
        self._check_format()

    def files(self, table: Table) -> list[Path]:
        """Oldest first. A name starts with the highest version in the file."""
        return sorted((self.path / table.name).glob("*.parquet"))

    def write(self, table: Table, rows: Rows) -> None:
        """Add rows, all or none. No two may share a key."""
        with self.home.lock(table.write_lock):
            self._add_file(table, rows)

    @contextmanager
    def sole_writer(self, *tables: Table) -> Iterator[Callable[[Table, Rows], None]]:
        """Keep other writers out of these tables, so that what is read stays true. Write with what this yields."""
        with ExitStack() as locks:
            # Everyone takes locks in this order, so no two can wait for each other.
            locks.enter_context(self.home.lock(FILES_LOCK, shared=True))
            for name in sorted(table.write_lock for table in tables):
                locks.enter_context(self.home.lock(name))
            yield self._add_file

    def upsert(self, table: Table, rows: Sequence[Row]) -> list[Row]:
        """Write the rows that are new or differ, and return them. For tables with a key of one column."""
        (key,) = table.key
        wanted = {row[key]: row for row in rows}
        stored = {row[key]: row for row in self.read(table, wanted)}
        changed = [row for identity, row in wanted.items() if stored.get(identity) != row]
        self.write(table, changed)
        return changed

    def read(self, table: Table, ids: Collection[str]) -> list[Row]:
        """The current rows whose first key column is among `ids`."""
        if not ids:
            return []
        with self.home.lock(FILES_LOCK, shared=True), self._connect() as session:
            _load_scope(session, ids)
            return fetch(session, self._current_rows(table, f"{table.key[0]} in (from scope)"))

    @contextmanager
    def session(self, vod_ids: Collection[str] | None = None) -> Iterator[Session]:
        """An in-memory DuckDB with each table as `lake.<name>`, holding only these VODs' rows if any are named.

        The scans' pictures, which are most of the lake's bytes, are apart as `lake.crops` and read only on demand.
        """
        with self.home.lock(FILES_LOCK, shared=True), self._connect() as session:
            session.execute("create schema lake")
            in_scope = "true"
            if vod_ids is not None:
                _load_scope(session, vod_ids)
                in_scope = "vod_id in (from scope)"
            for table in TABLES:
                columns = ", ".join(name for name in table.columns if name != "crops")
                is_scoped = vod_ids is not None and "vod_id" in table.columns
                rows = self._current_rows(table, in_scope if is_scoped else "true", columns)
                session.execute(f"create {'table' if is_scoped else 'view'} lake.{table.name} as {rows}")
            session.execute(f"create view lake.crops as {self._current_crops(in_scope)}")
            yield session

    def _add_file(self, table: Table, rows: Rows) -> None:
        if len(rows) == 0:
            return
        frame = rows if isinstance(rows, pl.DataFrame) else table.frame(rows)
        # The newest name is a floor, so that a clock set back cannot hide a write.
        newest = int(self.files(table)[-1].stem.partition("-")[0])
        version = max(time.time_ns(), newest + 1)
        with atomically(self.path / table.name / f"{version:020}.parquet") as temporary:
            versioned = frame.with_columns(pl.lit(version, pl.Int64).alias(VERSION))
            versioned.write_parquet(temporary, row_group_size=table.row_group)

    def _connect(self) -> Session:
        session = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "memory_limit": "600MB",
                # DuckDB gives its spill files the same names in every process. It makes the folder only if it spills.
                "temp_directory": str(self.home.folder("tmp") / f"{SPILL_PREFIX}{uuid.uuid4().hex}"),
            }
        )
        session.execute("set TimeZone = 'UTC'; set enable_progress_bar = false; set parquet_metadata_cache = true")
        return session

    def _current_rows(self, table: Table, condition: str, columns: str = f"* exclude ({VERSION})") -> str:
        return (
            f"select {columns} from {self._source(table)} where {condition} "
            f"qualify row_number() over (partition by {', '.join(table.key)} order by {VERSION} desc) = 1"
        )

    def _current_crops(self, condition: str) -> str:
        """A window would hold every picture in memory; a join lets them stream."""
        source = self._source(SCANS)
        return f"""
            select vod_id, chunk_key, crops from {source} as stored
            semi join (
                select chunk_key as newest_key, arg_max(file_index, {VERSION}) as newest_file
                from {source} where {condition} group by all
            ) on chunk_key = newest_key and stored.file_index = newest_file
            where {condition}
        """

    def _source(self, table: Table) -> str:
        files = ", ".join("'" + _literal_path(path) + "'" for path in self.files(table))
        return f"read_parquet([{files}], hive_partitioning = false)"

    def _check_format(self) -> None:
        if (self.home.path / RESTORE_MARKER).exists():
            raise PermanentError(f"A restore into {self.home.path} was cut short: run `bazaarghost restore` again.")
        marker = self.path / "FORMAT"
        if not marker.is_file():
            with self.home.lock(FILES_LOCK):
                if not marker.is_file():
                    self._create(marker)
        found = marker.read_text().strip()
        if found != str(FORMAT_VERSION):
            raise PermanentError(
                f"The lake in {self.path} has format {found}, but this Bazaar Ghost reads {FORMAT_VERSION}: upgrade."
            )

    def _create(self, marker: Path) -> None:
        for table in TABLES:
            (self.path / table.name).mkdir(exist_ok=True)
            # An empty file gives readers the columns before anything is written.
            with atomically(self.path / table.name / f"{0:020}.parquet") as temporary:
                pl.DataFrame(schema=table.schema).write_parquet(temporary)
        with atomically(marker) as temporary:
            temporary.write_text(f"{FORMAT_VERSION}\n")


def fetch(session: Session, query: str, parameters: Sequence[Any] = ()) -> list[Row]:
    cursor = session.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor.fetchall()]


def _load_scope(session: Session, ids: Collection[str]) -> None:
    session.execute("create temporary table scope as select unnest(?::varchar[]) as id", [list(ids)])


def _literal_path(path: Path) -> str:
    """DuckDB reads a path as a glob, inside an SQL string."""
    return glob.escape(str(path)).replace("'", "''")
