import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.lake import compaction
from bazaarghost_dagster.stores.lake.compaction import LakeBusy, compact_all, compact_crowded
from bazaarghost_dagster.stores.lake.store import Lake, fetch
from bazaarghost_dagster.stores.lake.tables import SCANS
from tests.support.lake import scan

# Kills itself with SIGKILL at the given call of a method of Path.
DYING = """
import itertools, os, pathlib, signal, sys
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.lake import compaction, store
folder, method, fatal = sys.argv[1:]
lake, real, calls = store.Lake(Home(pathlib.Path(folder))), getattr(pathlib.Path, method), itertools.count(1)
def dying(*arguments, **options):
    if next(calls) == int(fatal):
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments, **options)
setattr(pathlib.Path, method, dying)
compaction.compact_all(lake)
"""
LATEST = {"0": "name6", "1": "name7", "2": "name5"}


@pytest.fixture
def lake(tmp_path):
    lake = Lake(Home(tmp_path / "home"))
    for number in range(8):
        lake.write(SCANS, [scan(str(number % 3), f"name{number}")])
    return lake


def contents(lake):
    with lake.session() as session:
        rows = fetch(
            session,
            "select vod_id, detections[1].name as name, crops[1].jpeg as jpeg "
            "from lake.scans join lake.crops using (vod_id)",
        )
    assert all(row["jpeg"] == row["name"].encode() for row in rows)
    assert len({row["vod_id"] for row in rows}) == len(rows)
    return {row["vod_id"]: row["name"] for row in rows}


def stored_rows(lake):
    return sum(len(pl.read_parquet(path)) for path in lake.files(SCANS))


@pytest.mark.parametrize("files_a_merge", [0, 3, 99], ids=["each file alone", "a few at a time", "all at once"])
def test_replaced_rows_are_freed_and_later_writes_still_win(lake, monkeypatch, files_a_merge):
    monkeypatch.setattr(compaction, "MERGE_BYTES", files_a_merge * lake.files(SCANS)[-1].stat().st_size)
    assert compact_all(lake) == 9 - len(lake.files(SCANS))
    assert (contents(lake), stored_rows(lake)) == (LATEST, 3)
    lake.write(SCANS, [scan("2", "later")])
    assert contents(lake) == LATEST | {"2": "later"}


def test_a_compact_lake_is_left_alone(lake):
    compact_all(lake)
    [merged] = lake.files(SCANS)
    assert (compact_all(lake), lake.files(SCANS)) == (0, [merged])


def test_routine_merges_wait_for_a_crowd_and_give_way_to_a_reader(lake, monkeypatch):
    assert compact_crowded(lake) == 0
    monkeypatch.setattr(compaction, "CROWDED_FILES", 5)
    with lake.session() as session:
        assert compact_crowded(lake) == 0
        with pytest.raises(LakeBusy):
            compact_all(lake, patience=0)
        assert len(fetch(session, "from lake.scans")) == 3
    assert len(list((lake.path / SCANS.name).iterdir())) == 9
    assert (compact_crowded(lake), contents(lake)) == (8, LATEST)


def test_readers_see_every_finished_write_while_it_runs_beside_a_writer(lake):
    written = []

    def write():
        for number in range(100, 140):
            lake.write(SCANS, [scan(str(number), "new")])
            written.append(str(number))
            if number % 8 == 0:
                merges.append(pool.submit(compact_all, lake))

    with ThreadPoolExecutor(3) as pool:
        merges = []
        writer = pool.submit(write)
        for _ in range(12):
            expected = LATEST | dict.fromkeys(written.copy(), "new")
            assert contents(lake).items() >= expected.items()
        writer.result()
    assert sum(merge.result() for merge in merges) > 30
    assert contents(lake) == LATEST | dict.fromkeys(written, "new")


@pytest.mark.parametrize(
    ("method", "call"), [("replace", 1), ("unlink", 5)], ids=["before the rename", "among the deletions"]
)
def test_kill_9_loses_nothing_and_the_next_run_tidies_up(lake, method, call):
    died = subprocess.run([sys.executable, "-c", DYING, lake.home.path, method, str(call)], check=False)
    assert died.returncode == -signal.SIGKILL
    assert contents(lake) == LATEST
    left = list((lake.path / SCANS.name).iterdir())
    assert len(left) > 1
    for path in left:
        os.utime(path, (0, 0))
    compact_all(lake)
    assert (contents(lake), stored_rows(lake), len(list((lake.path / SCANS.name).iterdir()))) == (LATEST, 3, 1)
