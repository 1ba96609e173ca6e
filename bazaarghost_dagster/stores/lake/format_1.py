"""Convert a lake of format 1: folders of Parquet files, where the highest `row_version` of each key is current."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import polars as pl
from deltalake.exceptions import DeltaError

from bazaarghost_dagster.base.errors import is_disk_full
from bazaarghost_dagster.stores.lake import tables
from bazaarghost_dagster.stores.lake.checksums import Damage
from bazaarghost_dagster.stores.lake.sessions import large_session
from bazaarghost_dagster.stores.lake.store import Lake
from bazaarghost_dagster.stores.lake.warehouse import Session, path_list, select_files

_KEYS = {
    tables.STREAMERS.name: ["streamer_id"],
    tables.VODS.name: ["vod_id"],
    tables.SEGMENTS.name: ["vod_id"],
    tables.SCANS.name: ["chunk_key"],
    tables.AVAILABILITY_CHECKS.name: ["vod_id", "checked_at"],
}
TABLE_NAMES = tuple(_KEYS)
# Each was a list in its scan's row.
_PARTS = (tables.GAPS, tables.DETECTIONS, tables.CROPS)


def damage(path: Path) -> list[Damage]:
    """Format 1 has no checksums, so this finds only what cannot be read."""
    files = sorted(path.glob("*/[0-9]*.parquet"))
    return [Damage(file, "is damaged") for file in files if not is_readable(file.read_bytes())] + lost_tables(path)


def lost_tables(path: Path) -> list[Damage]:
    """Each had at least one file, even with no rows."""
    return [
        Damage(path / name, "has lost its files") for name in TABLE_NAMES if not any(path.glob(f"{name}/*.parquet"))
    ]


def is_readable(content: bytes) -> bool:
    try:
        pl.read_parquet(content)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False
    return True


def convert(old: Lake, new: Lake) -> None:
    """Polars copies a file at a time, which bounds memory. DuckDB then reads both lakes and compares them."""
    try:
        for table in (table for table in (*tables.SNAPSHOTS, *tables.SOURCES) if table.name in _KEYS):
            files, parts = sorted(old.path.glob(f"{table.name}/*.parquet")), _PARTS if table is tables.SCANS else ()
            if not files:
                continue
            for rows in _current_rows(files, _KEYS[table.name]):
                new.folder(table).append(rows)
                for part in parts:
                    nested = rows.select("vod_id", "chunk_key", part.name).filter(pl.col(part.name).list.len() > 0)
                    new.folder(part).append(nested.explode(part.name).unnest(part.name))
            for made in (table, *parts):
                new.folder(made).optimize(crowded_only=False)
                new.folder(made).vacuum()
                with large_session(new.home) as session:
                    _verify(session, made, files, _KEYS[table.name], new.folder(made).files())
    except (OSError, pl.exceptions.PolarsError, duckdb.Error, DeltaError) as error:
        if is_disk_full(error):
            raise
        cause = str(error).splitlines()[0]
        raise old.damaged(f"The lake in {old.path} could not be upgraded, and is as it was: {cause}.") from None


def _current_rows(files: list[Path], key: list[str]) -> Iterator[pl.DataFrame]:
    versions = pl.concat(
        _read(path, [*key, "row_version"]).with_columns(file=pl.lit(number, pl.Int32)).with_row_index("position")
        for number, path in enumerate(files)
    )
    newest = versions.sort("row_version", "file").unique(key, keep="last").sort("file", "position")
    for (number,), rows in newest.group_by("file", maintain_order=True):
        yield _read(files[number])[rows["position"]]


def _read(path: Path, columns: list[str] | None = None) -> pl.DataFrame:
    try:
        return pl.read_parquet(path, columns=columns, glob=False, hive_partitioning=False)
    except pl.exceptions.PolarsError as error:
        raise OSError(f"{path} is damaged: {error}") from None


def _verify(session: Session, table: tables.Table, old: list[Path], key: list[str], new: list[Path]) -> None:
    source, keys = f"read_parquet({path_list(old)}, hive_partitioning = false)", ", ".join(key)
    wanted = f"vod_id, chunk_key, unnest({table.name}, recursive := true)" if table in _PARTS else "*"
    before = f"""
        select {wanted} from (select *, file_index as file from {source})
        semi join (select {keys}, arg_max(file_index, row_version) as file from {source} group by all)
        using ({keys}, file)
    """
    columns = ", ".join(f'"{name}"' for name in table.first_columns)
    digests = [
        session.execute(f"select count(*), sum(hash({columns})) from ({rows})").fetchall()
        for rows in (before, select_files(new, table.columns))
    ]
    if digests[0] != digests[1]:
        raise OSError(f"the copy of {table.name} differs from the original")
