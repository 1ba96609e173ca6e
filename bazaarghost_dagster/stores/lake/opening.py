"""Open the lake, first making it, converting it from format 1 or adding its new columns. A kill loses nothing."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

import polars as pl

from bazaarghost_dagster.base.errors import BadInput, LakeDamaged
from bazaarghost_dagster.base.files import sync, write_atomically
from bazaarghost_dagster.stores import Stores, hides
from bazaarghost_dagster.stores.control import dump, earlier_catalog, key_values
from bazaarghost_dagster.stores.lake import format_1, tables
from bazaarghost_dagster.stores.lake.checksums import Damage
from bazaarghost_dagster.stores.lake.models import materialize_matchups
from bazaarghost_dagster.stores.lake.store import Lake
from bazaarghost_dagster.stores.lake.tables import FORMAT
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse, polars_schema
from bazaarghost_dagster.stores.partners import HOME_ID, id_in_lake, mark_lake, refuse_unfinished_restore

# Lies in the home from the moment that a repair takes files out until it has accounted for their rows.
REPAIR_MARKER = "REPAIRING"
# Inside the lake's folder, which may be a disk of its own.
_ASIDE = ".new"


def open_lake(stores: Stores, alert: Callable[[str], None] | None = None) -> Lake:
    home = stores.home
    refuse_unfinished_restore(home)
    if (home.path / REPAIR_MARKER).exists():
        raise LakeDamaged(f"A repair of {home.path} is under way or was cut short.", "Run `bazaarghost repair`.")
    lake = Lake(home, home.path / "lake", alert)
    if lake.path.is_symlink() and not lake.path.exists():
        raise lake.damaged(f"{lake.path} is a link to {lake.path.readlink()}, which is missing. Is its disk mounted?")
    home.folder("lake")
    if _version(lake) != (FORMAT, max(tables.MIGRATIONS)):
        with lake.locked():
            for damage in mark_damage(lake, was_there=dump.refers_to_a_lake(stores.control)):
                raise lake.damaged(str(damage))
            upgrade(stores, lake)
    if earlier_catalog.is_pending(stores.control):
        with lake.locked():
            earlier_catalog.move_to_postgres(stores.control, lake.earlier_rows)
    if id_in_lake(home) != (home_id := key_values.recall(stores.control, HOME_ID)):
        hides.reconcile(home, stores.control)
        mark_lake(home, home_id)
    return lake


def is_format_1(lake: Lake) -> bool:
    return _version(lake)[0] < FORMAT and any(lake.path.glob("*/[0-9]*.parquet"))


def is_current(lake: Lake) -> bool:
    return _version(lake)[0] == FORMAT and not (lake.path / _ASIDE).exists()


def mark_damage(lake: Lake, *, was_there: bool) -> list[Damage]:
    """Without its file FORMAT a lake would be taken for a new one, and made empty."""
    if _version(lake)[0] == FORMAT or is_format_1(lake):
        return []
    if any(lake.path.glob("*/part-*.parquet")):
        return [Damage(lake.path / "FORMAT", "is missing or unreadable")]
    return [Damage(lake.path, "is missing or empty")] if was_there else []


def _version(lake: Lake) -> tuple[int, int]:
    """Its format, and the number of its last migration. Each is 0 until it is written."""
    marks = [(lake.path / name) for name in ("FORMAT", "MIGRATION")]
    texts = [path.read_bytes().strip() if path.is_file() else b"" for path in marks]
    found, migration = (int(text) if text.isdigit() else 0 for text in texts)
    if found > FORMAT or migration > max(tables.MIGRATIONS):
        raise LakeDamaged(
            f"The lake in {lake.path} has format {found} and migration {migration}, "
            f"but this Bazaar Ghost reads up to {FORMAT} and {max(tables.MIGRATIONS)}:",
            "upgrade.",
        )
    return found, migration


def upgrade(stores: Stores, lake: Lake, *, with_lost_tables: bool = False) -> None:
    """Every step can be repeated, and `MIGRATION` is written last."""
    found, migration = _version(lake)
    if (found, migration) == (FORMAT, max(tables.MIGRATIONS)):
        return  # Another process was first.
    if re.search(r"%[0-9a-fA-F]{2}|\\", str(lake.path.resolve())):
        raise BadInput(f"Delta Lake cannot use a path with a backslash or an escape such as %20: move {lake.path}.")
    aside = lake.path / _ASIDE
    if found < FORMAT:
        if lost := format_1.lost_tables(lake.path) if is_format_1(lake) and not with_lost_tables else []:
            raise lake.damaged(str(lost[0]))
        _build(stores, Lake(lake.home, aside), lake)
        # From here on the new tables are the lake, and the earlier release refuses it.
        write_atomically(lake.path / "FORMAT", f"{FORMAT}\n")
    if aside.exists():
        _switch(aside, lake.path)
    if found == FORMAT:
        for table in tables.TABLES:
            lake.folder(table).add_columns(schema_of(stores, lake, table))
    write_atomically(lake.path / "MIGRATION", f"{max(tables.MIGRATIONS)}\n")


def _build(stores: Stores, new: Lake, old: Lake) -> None:
    shutil.rmtree(new.path, ignore_errors=True)
    try:
        new.path.mkdir()
        for table in (*tables.SNAPSHOTS, *tables.TABLES):
            new.folder(table).create(schema_of(stores, new, table))
        if is_format_1(old):
            format_1.convert(old, new)
            materialize_matchups(stores.with_lake(new), None)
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


def schema_of(stores: Stores, lake: Lake, table: tables.Table) -> pl.Schema:
    """That of `matchups` is the model's, so the other tables must be there."""
    if table is tables.MATCHUPS:
        with open_warehouse(stores.with_lake(lake), []) as session:
            return pl.DataFrame(session.sql("from matchups")).schema
    return polars_schema(table)
