"""Open the lake, first making it, converting it from format 1 or adding its new columns. A kill loses nothing."""

import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.files import sync, write_atomically
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake import format_1, tables
from bazaarghost_dagster.stores.lake.delta import DeltaFolder
from bazaarghost_dagster.stores.lake.models import materialize_matchups
from bazaarghost_dagster.stores.lake.session import connect, select_files
from bazaarghost_dagster.stores.lake.store import Lake
from bazaarghost_dagster.stores.lake.tables import FORMAT
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

# Lies in the home while a restore swaps the lake and the database, which cannot be done in one step.
RESTORE_MARKER = "RESTORING"
# Inside the lake's folder, which may be a disk of its own.
_ASIDE = ".new"


def open_lake(stores: Stores) -> Lake:
    home = stores.home
    if (home.path / RESTORE_MARKER).exists():
        raise PermanentError(f"A restore into {home.path} was cut short: run `bazaarghost restore` again.")
    lake = Lake(home, home.folder("lake"))
    if _version(lake) != (FORMAT, max(tables.MIGRATIONS)):
        with lake.locked():
            _upgrade(stores, lake)
    return lake


def _version(lake: Lake) -> tuple[int, int]:
    """Its format, and the number of its last migration. Each is 0 until it is written."""
    marks = [
        path.read_text().strip() if path.is_file() else "0" for path in (lake.path / "FORMAT", lake.path / "MIGRATION")
    ]
    if not all(map(str.isdecimal, marks)) or int(marks[0]) > FORMAT or int(marks[1]) > max(tables.MIGRATIONS):
        raise PermanentError(
            f"The lake in {lake.path} has format {marks[0]} and migration {marks[1]}, "
            f"but this Bazaar Ghost reads up to {FORMAT} and {max(tables.MIGRATIONS)}: upgrade."
        )
    return int(marks[0]), int(marks[1])


def _upgrade(stores: Stores, lake: Lake) -> None:
    """Every step can be repeated, and `MIGRATION` is written last."""
    found, migration = _version(lake)
    if (found, migration) == (FORMAT, max(tables.MIGRATIONS)):
        return  # Another process was first.
    if re.search(r"%[0-9a-fA-F]{2}|\\", str(lake.path.resolve())):
        raise BadInput(f"Delta Lake cannot use a path with a backslash or an escape such as %20: move {lake.path}.")
    aside = lake.path / _ASIDE
    if found < FORMAT:
        if found == 0 and any(lake.path.glob("*/part-*.parquet")):
            raise PermanentError(f"{lake.path} has lost its file FORMAT: write {FORMAT} in it, or restore a backup.")
        with ExitStack() as locks:
            for name in format_1.LOCKS:
                locks.enter_context(lake.home.lock(name))
            _build(stores, Lake(lake.home, aside), lake.path)
            # From here on the new tables are the lake, and the earlier release refuses it.
            write_atomically(lake.path / "FORMAT", f"{FORMAT}\n")
    if aside.exists():
        _switch(aside, lake.path)
    if found == FORMAT:
        _define(stores, lake)
    write_atomically(lake.path / "MIGRATION", f"{max(tables.MIGRATIONS)}\n")


def _build(stores: Stores, new: Lake, old: Path) -> None:
    shutil.rmtree(new.path, ignore_errors=True)
    try:
        new.path.mkdir()
        _define(stores, new, create=True)
        if any(old.glob("*/[0-9]*.parquet")):
            format_1.convert(old, new)
            materialize_matchups(_with_lake(stores, new), None)
        sync(new.path)
    except BaseException:
        shutil.rmtree(new.path, ignore_errors=True)
        raise


def _switch(aside: Path, place: Path) -> None:
    for table in aside.iterdir():
        if (place / table.name).exists():
            shutil.rmtree(place / table.name)
        table.rename(place / table.name)
    sync(place)
    aside.rmdir()


def _define(stores: Stores, lake: Lake, *, create: bool = False) -> None:
    """Give each table its columns. One that has been lost must not come back empty, so only `create` makes any."""
    define = DeltaFolder.create if create else DeltaFolder.add_columns
    with connect(lake.home) as session:
        for table in tables.SOURCES:
            define(lake.folder(table), pl.DataFrame(session.sql(select_files([], table.columns))).schema)
    with open_warehouse(_with_lake(stores, lake), []) as session:
        define(lake.folder(tables.MATCHUPS), pl.DataFrame(session.sql("from matchups")).schema)


def _with_lake(stores: Stores, lake: Lake) -> Stores:
    unchecked = Stores(stores.home, stores.control)
    unchecked.lake = lake
    return unchecked
