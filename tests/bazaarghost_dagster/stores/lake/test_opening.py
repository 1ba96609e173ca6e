import json
import signal
from dataclasses import make_dataclass

import polars as pl
import pytest
from click.testing import CliRunner

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import StoredDetection
from bazaarghost_dagster.cli.sql import sql
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake import format_1, store, tables
from tests.support.lake import expected_of_release, in_notebook, query, reopened, scan, start
from tests.support.variants import mostly_thorough

RELEASED = expected_of_release()["tables"]
MATCHUPS = {row["matchup_id"]: row["name"] for row in RELEASED["matchups"] if row["name"] != "Shy"}  # who is hidden


def cut_to(value, released):
    """Without the columns that are new, nested ones too."""
    if isinstance(released, dict):
        return {name: cut_to(value[name], released[name]) for name in released}
    if isinstance(released, list):
        return [cut_to(*pair) for pair in zip(value, released, strict=True)]
    return value


def old_files(stores):
    return {path: path.read_bytes() for path in stores.home.path.glob("lake/*/0*.parquet")}


def assert_upgraded(stores):
    crops = query(reopened(stores), "select slot from stg_crops order by all")
    assert (in_notebook(stores.home), len(crops)) == (MATCHUPS, len(RELEASED["stg_crops"]))
    assert old_files(stores) == {}
    assert not (stores.home.path / "lake" / ".new").exists()


def test_after_the_upgrade_every_table_of_the_release_gives_the_same_rows(released_stores):
    for name, rows in RELEASED.items():
        if name in ("lake.scans", "lake.crops"):
            continue  # These nested what the `stg_` models of those names give flat.
        shown = CliRunner().invoke(sql, [f"from {name} order by all", "--json"], obj=released_stores.home).stdout
        assert cut_to(json.loads(shown), rows) == rows, name
    assert_upgraded(released_stores)
    assert query(released_stores, "select distinct flags from matchups") == [{"flags": None}]


# The build syncs about a hundred times. Nine renames switch the tables, after one replacement marks the format.
KILLS = [("fsync", 3), ("fsync", 50), ("replace", 1), ("rename", 1), ("unlink", 3), ("rename", 5), ("replace", 2)]


@pytest.mark.parametrize("moment", mostly_thorough(KILLS, KILLS[1]), ids=str)
def test_kill_9_during_the_upgrade_loses_nothing(released_stores, moment):
    before = old_files(released_stores)
    assert start(released_stores.home, "stores.lake", dying_at=moment).wait() == -signal.SIGKILL
    is_switched = (released_stores.home.path / "lake" / "FORMAT").read_text() == "2\n"
    assert is_switched == (KILLS.index(moment) > 2)
    assert is_switched or old_files(released_stores) == before
    assert_upgraded(released_stores)


@pytest.mark.thorough
def test_processes_that_all_come_first_each_find_the_whole_lake(released_stores):
    statement = "assert len(stores.lake.scans.read(['2900000001'])[0].detections) == 5"
    racing = [start(released_stores.home, statement) for _ in range(3)]
    assert [process.wait() for process in racing] == [0, 0, 0]
    assert_upgraded(released_stores)


@pytest.mark.thorough
def test_a_copy_that_differs_or_a_damaged_file_leaves_the_old_lake_as_it_was(released_stores, monkeypatch):
    before, current_rows = old_files(released_stores), format_1._current_rows
    with monkeypatch.context() as patched:
        spoil = pl.col("^login$").str.to_uppercase()
        patched.setattr(format_1, "_current_rows", lambda *a: (rows.with_columns(spoil) for rows in current_rows(*a)))
        with pytest.raises(PermanentError, match="is as it was: the copy of streamers differs"):
            query(released_stores, "from matchups")
    damaged = max(path for path in before if path.parent.name == "scans")
    damaged.write_bytes(before[damaged][:-20])
    with pytest.raises(PermanentError, match=f"{damaged.name} is damaged"):
        query(released_stores, "from matchups")
    damaged.write_bytes(before[damaged])
    assert old_files(released_stores) == before
    assert_upgraded(released_stores)


def test_a_new_column_is_one_migration_and_older_rows_read_as_null(bare_stores, monkeypatch):
    bare_stores.lake.scans.replace([scan("1", "Old"), scan("2", "Older")])
    with monkeypatch.context() as newer:
        newer.setitem(
            tables.MIGRATIONS, max(tables.MIGRATIONS) + 1, tables.NewColumn(tables.DETECTIONS, "day", "integer")
        )
        dated = make_dataclass("Dated", [("day", int, None)], bases=(StoredDetection,), frozen=True, kw_only=True)
        newer.setattr(store, "StoredDetection", dated)
        stores = reopened(bare_stores)
        found = dated(slot=5, time=5, name="New", state="complete", rank=None, confidence=1, day=3)
        stores.lake.scans.replace([scan("2", found)])
        stores.lake.compact()
        assert [each.detections[0].day for each in stores.lake.scans.read(["1", "2"])] == [None, 3]
        assert query(stores, "select day from stg_detections order by vod_id") == [{"day": None}, {"day": 3}]
    with pytest.raises(PermanentError, match="upgrade"):
        query(reopened(bare_stores), "from matchups")


@pytest.mark.parametrize(("content", "message"), [("3\n", "has format 3"), ("x", "unreadable"), (None, "missing")])
def test_a_lake_of_unknown_format_is_refused_and_left_alone(bare_stores, content, message):
    bare_stores.lake.scans.replace([scan("1", "Marrow")])
    marker = bare_stores.lake.path / "FORMAT"
    marker.write_text(content) if content else marker.unlink()
    with pytest.raises(PermanentError, match=message):
        query(reopened(bare_stores), "from matchups")
    marker.write_text("2")
    assert len(query(reopened(bare_stores), "from matchups")) == 1


def test_a_path_that_delta_would_misread_is_refused(bare_stores, tmp_path):
    with pytest.raises(BadInput, match="move"):
        query(Stores(Home(tmp_path / "my%20home"), bare_stores.control), "from matchups")
