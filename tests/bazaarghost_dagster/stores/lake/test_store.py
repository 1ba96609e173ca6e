import time

import pytest

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.lake.store import Lake, fetch
from bazaarghost_dagster.stores.lake.tables import SCANS, STREAMERS
from tests.support.lake import scan


@pytest.fixture
def lake(tmp_path):
    return Lake(Home(tmp_path / "it's [a] h*me=1"))


def test_the_last_write_of_a_key_wins_even_if_the_clock_goes_back(lake, monkeypatch):
    lake.write(SCANS, [scan("1", "old"), scan("2", "other")])
    monkeypatch.setattr(time, "time_ns", lambda: 5)
    lake.write(SCANS, [scan("1", "new")])
    assert lake.read(SCANS, ["1"]) == [scan("1", "new")]
    for scope, expected in ((None, [b"new", b"other"]), (["1"], [b"new"]), ([], [])):
        with lake.session(scope) as session:
            assert [
                row["jpeg"] for row in fetch(session, "select crops[1].jpeg as jpeg from lake.crops order by 1")
            ] == expected
            assert len(fetch(session, "from lake.scans")) == len(expected)


def test_nested_values_keep_their_types_whichever_comes_first(lake):
    first = {"slot": 7, "time": 7, "name": None, "state": "masked", "rank": None, "confidence": 1}
    second = {"slot": 9, "time": 9.5, "name": "Marrow", "state": "complete", "rank": "gold", "confidence": 0.5}
    rows = [scan("1", "") | {"detections": [], "crops": []}, scan("2", "x") | {"detections": [first, second]}]
    lake.write(SCANS, rows)
    assert sorted(lake.read(SCANS, ["1", "2"]), key=lambda row: row["vod_id"]) == rows


def test_upsert_writes_only_what_differs(lake):
    rows = [dict.fromkeys(STREAMERS.columns) | {"streamer_id": key, "login": "old"} for key in "12"]
    assert lake.upsert(STREAMERS, rows) == rows
    assert lake.upsert(STREAMERS, rows) == []
    assert lake.upsert(STREAMERS, [rows[0], rows[1] | {"login": "new"}]) == [rows[1] | {"login": "new"}]
    assert len(lake.files(STREAMERS)) == 3


def test_a_lake_of_another_format_is_refused(lake):
    (lake.path / "FORMAT").write_text("2\n")
    with pytest.raises(PermanentError, match="has format 2"):
        Lake(lake.home)
