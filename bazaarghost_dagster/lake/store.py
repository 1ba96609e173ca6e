"""Write and read the lake.

A table is a folder of Parquet files that are never edited. Each write adds a file whose rows carry a higher
version than any before, and readers keep the highest version of each key. Seeing a row twice is therefore
harmless, which is what makes compaction safe.
"""

import glob
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from bazaarghost_dagster.errors import PermanentError
from bazaarghost_dagster.files import atomically
from bazaarghost_dagster.home import Home
from bazaarghost_dagster.lake.tables import TABLES, VERSION, Table

FORMAT_VERSION = 1
# Readers share this lock; whoever deletes files takes it alone.
FILES_LOCK = "lake-files"

Row = dict[str, Any]
Session = duckdb.DuckDBPyConnection


class Lake:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.path = home.folder("lake")
        self._check_format()

    def files(self, table: Table) -> list[Path]:
        """Oldest first. A name starts with the highest version in the file."""
        return sorted((self.path / table.name).glob("*.parquet"))

    def write(self, table: Table, rows: Sequence[Mapping[str, Any]] | pl.DataFrame) -> None:
        """Add rows, all or none. No two may share a key."""
        if len(rows) == 0:
            return
        frame = rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(rows, schema=pl.Schema(table.columns))
        with self.home.lock(f"lake-{table.name}"):
            # The newest name is a floor, so that a clock set back cannot hide a write.
            newest = int(self.files(table)[-1].stem.partition("-")[0])
            version = max(time.time_ns(), newest + 1)
            with atomically(self.path / table.name / f"{version:020}.parquet") as temporary:
                frame.with_columns(pl.lit(version, pl.Int64).alias(VERSION)).write_parquet(temporary)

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
        """An in-memory DuckDB with each table as `lake.<name>`, holding only these VODs' rows if any are named."""
        with self.home.lock(FILES_LOCK, shared=True), self._connect() as session:
            session.execute("create schema lake")
            if vod_ids is not None:
                _load_scope(session, vod_ids)
            for table in TABLES:
                if vod_ids is not None and "vod_id" in table.columns:
                    rows = self._current_rows(table, "vod_id in (from scope)")
                    session.execute(f"create table lake.{table.name} as {rows}")
                else:
                    session.execute(f"create view lake.{table.name} as {self._current_rows(table, 'true')}")
            yield session

    def _connect(self) -> Session:
        session = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "memory_limit": "1GB",
                "temp_directory": str(self.home.folder("tmp")),
            }
        )
        session.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
        return session

    def _current_rows(self, table: Table, condition: str) -> str:
        files = ", ".join("'" + _literal_path(path) + "'" for path in self.files(table))
        return (
            f"select * exclude ({VERSION}) from read_parquet([{files}], hive_partitioning = false) where {condition} "
            f"qualify row_number() over (partition by {', '.join(table.key)} order by {VERSION} desc) = 1"
        )

    def _check_format(self) -> None:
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
