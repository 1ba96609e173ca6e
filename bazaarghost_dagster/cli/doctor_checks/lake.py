"""The check of the lake's files, which needs no database."""

from contextlib import suppress

import psycopg

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.doctor_checks.databases import connect_if_running
from bazaarghost_dagster.cli.doctor_checks.findings import Broken, Skipped, check
from bazaarghost_dagster.stores import hides
from bazaarghost_dagster.stores.control import dump
from bazaarghost_dagster.stores.lake import integrity, opening
from bazaarghost_dagster.stores.lake.store import Lake
from bazaarghost_dagster.stores.partners import RESTORE_MARKER


@check("Lake", "Every file is there, and matches its checksum.", "Run `bazaarghost repair`, or restore a backup.")
def lake_finding(home: Home) -> str:
    lake = Lake(home, home.path / "lake")
    damage = integrity.damaged_tables(lake)
    damage += opening.mark_damage(lake, was_there=_had_a_lake(home))
    if damage:
        raise Broken(integrity.summary(damage))
    if any((home.path / marker).exists() for marker in (opening.REPAIR_MARKER, RESTORE_MARKER)):
        raise Broken("A repair or a restore has not finished.", "Run it again.")
    if not opening.is_current(lake) and not opening.is_format_1(lake):
        raise Skipped("It has no tables yet.")
    return "Its files are whole."


def _had_a_lake(home: Home) -> bool:
    """While Postgres sleeps, the copy of the hides must tell. A new home writes that a little before its lake."""
    with suppress(Skipped, GhostError, psycopg.Error), connect_if_running(home) as control:
        return dump.refers_to_a_lake(control)
    return hides.has_copy(home)
