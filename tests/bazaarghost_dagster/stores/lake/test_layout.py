import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bazaarghost_dagster.stores.lake import delta, tables
from bazaarghost_dagster.stores.lake.layout import runs_to_rewrite


def files(*texts):
    """A letter is a row, and its id."""
    return [{key: text.count(key) for key in text} for text in texts]


@pytest.mark.parametrize(
    ("stored", "runs"),
    [
        pytest.param(["aabb", "ccdd", "e"], [], id="sorted, with a short end"),
        pytest.param(["aacc", "ddee", "ffhh", "bg"], ["abc", "fgh"], id="a new file spans a file that it spares"),
        pytest.param(["aabb", "bbcc"], ["abc"], id="an id in two files"),
        pytest.param(["aabb", "c", "ddee", "ffgg"], ["cde"], id="a small file joins the next"),
        pytest.param(["aaaaabbbbb", "cccccccccc"], ["ab"], id="a large file is split unless it has one id"),
    ],
)
def test_only_rows_that_are_out_of_place_move(stored, runs):
    assert runs_to_rewrite(files(*stored), 4) == list(map(list, runs))


@pytest.fixture
def scattered(bare_stores):
    """Sixty ids of three rows, in files that each span nearly all ids."""
    folder = bare_stores.lake.folder(replace(tables.CROPS, rows_a_file=12))
    ids = random.Random(1).sample([f"{number:02}" for number in range(60)], 60)
    for start in range(0, 60, 4):
        folder.append(
            [{"vod_id": key, "chunk_key": key, "slot": n} for key in ids[start : start + 4] for n in range(3)]
        )
    return folder


def test_after_a_compaction_an_id_is_in_the_range_of_one_file_and_a_new_one_moves_only_that(scattered):
    before = scattered.read(None).sort("vod_id", "slot")
    scattered.optimize(crowded_only=False)
    assert scattered.read(None).sort("vod_id", "slot").equals(before)
    assert {len(scattered.files([key])) for key in before["vod_id"]} == {1}
    settled = set(scattered.files())
    assert len(scattered.files(["00", "59"])) == 2 < len(settled)

    scattered.append([{"vod_id": "10a", "chunk_key": "10a", "slot": 0}])
    assert scattered.optimize(crowded_only=False) == 1
    assert len(settled - set(scattered.files())) == 1


def test_a_nearly_full_disk_is_not_filled_for_the_sake_of_order(scattered, monkeypatch):
    before = scattered.files()
    monkeypatch.setattr(delta.shutil, "disk_usage", lambda _: SimpleNamespace(free=10_000))
    assert (scattered.optimize(crowded_only=False), scattered.files()) == (0, before)


def test_a_large_write_cuts_no_chunk_in_two_so_that_a_lost_log_loses_no_row(bare_stores):
    folder = bare_stores.lake.folder(replace(tables.CROPS, rows_a_file=4))
    folder.append([{"vod_id": key, "chunk_key": key, "slot": n} for key in "abc" for n in range(7)])
    assert [len(rows) for rows in folder.salvage()] == [7, 7, 7]
