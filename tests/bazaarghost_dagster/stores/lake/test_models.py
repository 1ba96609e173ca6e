from datetime import UTC, datetime

from bazaarghost_dagster.stores.lake.models import tests as data_tests
from bazaarghost_dagster.stores.lake.store import fetch
from bazaarghost_dagster.stores.lake.tables import AVAILABILITY_CHECKS, SCANS, SEGMENTS
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from tests.support.lake import scan


def broken_claims(index):
    with open_warehouse(index.stores) as session:
        return {test.name for test in data_tests() if fetch(session, test.sql)}


def test_the_data_tests_pass_on_good_data_and_catch_bad(index):
    index.add(["Marrow", None], ["Vesper"])
    assert broken_claims(index) == set()

    first = scan("uncataloged", "Marrow")
    twin = first["detections"][0] | {"slot": 7, "time": 7.0, "state": "masked"}
    second = first | {"chunk_key": "overlapping", "start_second": 900, "detections": [twin]}
    index.stores.lake.write(SCANS, [first, second])
    empty = {"vod_id": "uncataloged", "spans": [{"start_second": 5, "end_second": 5}]}
    index.stores.lake.write(SEGMENTS, [dict.fromkeys(SEGMENTS.columns) | empty])
    assert broken_claims(index) == {test.name for test in data_tests()} - {"nothing_archived_is_searchable"}


def test_a_video_is_archived_from_its_first_definite_loss_since_it_last_played(index):
    states = ["unavailable", "available", "unknown", "unavailable", "unavailable", "unknown"]
    checks = [
        {"vod_id": "1", "checked_at": datetime(2026, 3, day, tzinfo=UTC), "state": state, "reason": str(day)}
        for day, state in enumerate(states, start=1)
    ]
    index.stores.lake.write(AVAILABILITY_CHECKS, checks)
    [row] = index.query("from stg_availability")
    assert (row["availability"], row["reason"], row["last_check_failed"]) == ("unavailable", "5", True)
    assert (row["confirmed_at"].day, row["unavailable_since"].day, row["checked_at"].day) == (2, 4, 6)


def test_names_have_the_same_key_as_in_the_search_database(index):
    keys = "select {}name_key(name) as key from (values ('Mo_0n.5-Iw1'), ('WARM l'), ('x')) as names (name)"
    assert [row["key"] for row in index.query(keys.format(""))] == index.in_search(keys.format("search."))
