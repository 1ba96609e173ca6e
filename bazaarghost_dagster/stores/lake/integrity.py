"""Find the lake's damaged files, and take them out, leaving tables that open with all the rows that can be trusted."""

import shutil
from pathlib import Path

from bazaarghost_dagster.base.files import write_atomically
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import dump, incidents
from bazaarghost_dagster.stores.lake import format_1, opening, tables
from bazaarghost_dagster.stores.lake.checksums import Damage
from bazaarghost_dagster.stores.lake.completeness import require_complete
from bazaarghost_dagster.stores.lake.store import Lake
from bazaarghost_dagster.stores.lake.tables import TABLES


def damaged_files(stores: Stores) -> list[Damage]:
    """Reads every byte, and changes nothing."""
    lake = Lake(stores.home, stores.home.path / "lake")
    return opening.mark_damage(lake, was_there=dump.refers_to_a_lake(stores.control)) or damaged_tables(lake)


def damaged_tables(lake: Lake) -> list[Damage]:
    if opening.is_format_1(lake):
        return format_1.damage(lake.path)
    if not opening.is_current(lake):
        return []  # It is yet to be made.
    with lake.reading():
        return [damage for table in TABLES for damage in lake.folder(table).damage()]


def verify(stores: Stores) -> None:
    """Raises, with an alert, unless all of the lake is whole."""
    lake = stores.lake
    if damage := damaged_files(stores):
        raise lake.damaged(summary(damage))
    require_complete(stores)
    incidents.close_incident(stores.control, incidents.LAKE_DAMAGED)


def summary(damage: list[Damage]) -> str:
    return f"{damage[0]}" + (f" In all, {len(damage):,} files are damaged." if damage[1:] else "")


def set_aside_damage(stores: Stores, lake: Lake, aside: Path) -> None:
    """The caller has locked out the lake's writers. Each step can be repeated."""
    lake.path.mkdir(exist_ok=True)
    if opening.is_format_1(lake):
        for damage in format_1.damage(lake.path):
            _move(damage.path, lake, aside)
    elif opening.is_current(lake) or opening.mark_damage(lake, was_there=False):
        for table in tables.TABLES:
            if lake.folder(table).log_damage():
                _rebuild(stores, lake, table, aside)
            elif files := [damage.path for damage in lake.folder(table).damage()]:
                for path in files:
                    _move(path, lake, aside)
                lake.folder(table).drop(files)
        write_atomically(lake.path / "FORMAT", f"{tables.FORMAT}\n")
    opening.upgrade(stores, lake, with_lost_tables=True)


def _rebuild(stores: Stores, lake: Lake, table: tables.Table, aside: Path) -> None:
    """For a table that has lost its log."""
    old, scratch = lake.path / table.name, Lake(lake.home, lake.path / ".mending")
    shutil.rmtree(scratch.path, ignore_errors=True)
    scratch.path.mkdir()
    scratch.folder(table).create(opening.schema_of(stores, lake, table))
    for rows in lake.folder(table).salvage():
        scratch.folder(table).append(rows)
    _move(old, lake, aside)
    (scratch.path / table.name).rename(old)
    scratch.path.rmdir()


def _move(path: Path, lake: Lake, aside: Path) -> None:
    if path.exists():
        place = aside / path.relative_to(lake.path)
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, place)
