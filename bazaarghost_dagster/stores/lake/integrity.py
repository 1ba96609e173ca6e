"""Verify all of the lake at once."""

from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import dump, incidents
from bazaarghost_dagster.stores.lake import format_1, opening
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
