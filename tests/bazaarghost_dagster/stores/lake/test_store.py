import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake import delta, tables
from bazaarghost_dagster.stores.lake.store import LakeBusy
from bazaarghost_dagster.stores.lake.warehouse import fetch, open_warehouse
from sfot.records import Gap
from tests.support.lake import detection, query, scan, start, values_on_disk

GAP = Gap(start=150, end=250.5, reason="muted")


@pytest.fixture
def stores(bare_stores, tmp_path):
    return Stores(Home(tmp_path / "it's [a] h*me=1", bare_stores.home.values), bare_stores.control)


@pytest.fixture
def lake(stores):
    return stores.lake


def commits(lake):
    return {table.name: len(list(lake.folder(table).log.glob("*.json"))) for table in tables.TABLES}


def names(stores):
    rows = query(stores, "select vod_id, name, jpeg from stg_detections join stg_crops using (vod_id, chunk_key, slot)")
    return {row["vod_id"]: row["name"] for row in rows if row["jpeg"] == row["name"].encode()}


def test_a_scan_replaces_its_own_chunk_and_skips_the_tables_that_it_leaves_as_they_were(stores, lake):
    flagged = detection(7, "_x", flags=("unusual_start",), confidence=1)
    first, second = (
        scan("1", flagged, detection(9.5, None, state="masked"), gaps=[GAP]),
        scan("1", "B", start=1800, end=3600),
    )
    lake.scans.replace([first, second, scan("2")])
    assert lake.scans.read(["1"], crops=True) == [first, second]
    assert lake.scans.read(["1", "2"]) == [replace(first, crops={}), replace(second, crops={}), scan("2")]

    before = commits(lake)
    lake.scans.replace([replace(second, worker_version=2), scan("3")])
    assert commits(lake) == before | {"scans": before["scans"] + 1}
    lake.scans.replace([scan("1")])
    assert lake.scans.read(["1"], crops=True) == [scan("1"), replace(second, worker_version=2)]
    assert [len(query(stores, "from stg_scans", scope)) for scope in (None, ["1"], [])] == [4, 2, 0]
    assert pl.read_delta(lake.path / "detections")["name"].to_list() == ["B"]


def test_all_that_a_scan_writes_is_synced_and_its_files_before_their_commit(lake, monkeypatch):
    synced, before = {}, set(lake.path.rglob("*"))

    def note(descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").readlink()
        synced[path] = any(path.name in commit.read_text() for commit in lake.path.glob("*/_delta_log/*.json"))

    monkeypatch.setattr(os, "fsync", note)
    for number in range(10):  # far enough for a checkpoint
        lake.scans.replace([scan(str(number), "Marrow", gaps=[GAP])])
    written = {path for path in set(lake.path.rglob("*")) - before if "_checksums" not in path.parts}
    assert any("checkpoint" in path.name for path in written)
    assert written | {path.parent for path in written} <= synced.keys()
    assert not any(synced[path] for path in written if path.name.startswith("part-"))


@pytest.mark.thorough
@pytest.mark.parametrize("tables_written", [1, 2, 3])
def test_a_crash_between_tables_loses_no_slot_and_claims_no_unseen_second(stores, lake, monkeypatch, tables_written):
    lake.scans.replace([scan("1", "Marrow", gaps=[GAP])])
    again = [replace(scan("1", "Marrow", "Quill"), worker_version=2), scan("2", "Vesper", gaps=[GAP])]
    commit, left = delta.DeltaFolder._commit, list(range(tables_written))
    with monkeypatch.context() as patched:
        patched.setattr(delta.DeltaFolder, "_commit", lambda *arguments: (left.pop(), commit(*arguments)))
        with pytest.raises(IndexError):
            lake.scans.replace(again)
    [kept] = lake.scans.read(["1", "2"], crops=True)
    assert (kept.detections[0], kept.crops[100]) == (detection(100, "Marrow"), b"Marrow")
    assert kept.gaps or len(kept.detections) == 2
    assert query(stores, "select vod_id from matchups union select vod_id from stg_crops") == [{"vod_id": "1"}]
    lake.scans.replace(again)
    assert lake.scans.read(["1", "2"], crops=True) == again


def test_the_lock_keeps_other_writers_out_but_not_its_holder(lake):
    def add_one(_):
        with lake.locked():
            [before] = lake.scans.read(["1"])
            lake.scans.replace([replace(before, worker_version=before.worker_version + 1)])

    lake.scans.replace([scan("1")])
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add_one, range(9)))
    assert lake.scans.read(["1"])[0].worker_version == 10


def test_routine_compaction_waits_for_a_crowd_and_deletes_nothing_under_a_reader(stores, lake, monkeypatch):
    for number in range(8):
        lake.scans.replace([scan(str(number % 5), f"name{number}")])
    latest = {str(number % 5): f"name{number}" for number in range(8)}
    assert lake.compact(crowded_only=True) == 0
    assert "name0" not in values_on_disk(stores.home)
    monkeypatch.setattr(delta, "CROWDED_FILES", 5)
    with open_warehouse(stores) as session:
        assert lake.compact(crowded_only=True) == 3 * 4
        with pytest.raises(LakeBusy):
            lake.compact(patience=0)
        assert len(fetch(session, "from stg_crops")) == 5
    assert (lake.compact(), names(stores), len(list(lake.path.glob("*/*.parquet")))) == (0, latest, 3)
    lake.scans.replace([scan("2", "later")])
    assert names(stores) == latest | {"2": "later"}


@pytest.mark.thorough
def test_readers_see_every_finished_write_beside_a_writer_and_compaction(stores, lake):
    written = []

    def write():
        for number in range(16):
            lake.scans.replace([scan(str(number), "new")])
            written.append(str(number))
            if number % 4 == 3:
                merges.append(pool.submit(lake.compact))

    with ThreadPoolExecutor(3) as pool:
        merges = []
        writer = pool.submit(write)
        for _ in range(6):
            expected = dict.fromkeys(written.copy(), "new")
            assert names(stores).items() >= expected.items()
        writer.result()
    assert sum(merge.result() for merge in merges) == 3 * 15
    assert names(stores) == dict.fromkeys(written, "new")


def test_kill_9_in_a_compaction_loses_nothing_and_the_next_tidies_up(stores, lake):
    for vod_id in "123":
        lake.scans.replace([scan(vod_id, "Marrow")])
    assert start(stores.home, "stores.lake.compact()", dying_at=("fsync", 5)).wait() == -signal.SIGKILL
    shutil.copy(lake.folder(tables.CROPS).files()[0], lake.path / "crops" / "part-never-committed.parquet")
    assert names(stores) == dict.fromkeys("123", "Marrow")
    lake.compact()
    assert (names(stores), len(list(lake.path.glob("*/*.parquet")))) == (dict.fromkeys("123", "Marrow"), 3)


def test_a_lost_table_is_an_error_and_not_an_empty_one(stores, lake):
    shutil.rmtree(lake.path / "detections")
    with pytest.raises(PermanentError, match=r"detections is missing"):
        query(stores, "from matchups")
