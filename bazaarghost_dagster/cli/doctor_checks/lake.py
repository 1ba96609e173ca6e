"""The check of the lake's files, which needs no database."""

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.doctor_checks.findings import Broken, Skipped, check
from bazaarghost_dagster.stores import hides
from bazaarghost_dagster.stores.lake import integrity, opening
from bazaarghost_dagster.stores.lake.store import Lake
from bazaarghost_dagster.stores.partners import RESTORE_MARKER


@check("Lake", "Every file is there, and matches its checksum.", "Run `bazaarghost repair`, or restore a backup.")
def lake_finding(home: Home) -> str:
    lake = Lake(home, home.path / "lake")
    damage = integrity.damaged_tables(lake)
    # The copy of the hides is first written with the lake, so it shows that there was one even while Postgres sleeps.
    damage += opening.mark_damage(lake, was_there=hides.has_copy(home))
    if damage:
        raise Broken(integrity.summary(damage))
    if any((home.path / marker).exists() for marker in (opening.REPAIR_MARKER, RESTORE_MARKER)):
        raise Broken("A repair or a restore has not finished.", "Run it again.")
    if not opening.is_current(lake) and not opening.is_format_1(lake):
        raise Skipped("It has no tables yet.")
    return "Its files are whole."
