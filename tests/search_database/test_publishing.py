import base64
import random

import pytest

from bazaarghost_dagster.base.errors import PermanentError
from tests.support.supabase import matchup, publish, streamer, vod


def row_versions(sql):
    tables = ("streamers", "vods", "names", "matchups", "totals")
    query = " union all ".join(f"select '{name}' as in_table, ctid::text from search.{name}" for name in tables)
    return {(row["in_table"], row["ctid"]) for row in sql.execute(query)}


def names_in(visitor, vod_id):
    return [row["name"] for row in visitor.rpc("vod_matchups", {"id": vod_id})]


def crop(vod_id, slot, size=3000):
    return {"vod_id": vod_id, "slot": slot, "jpeg": base64.b64encode(random.Random(slot).randbytes(size)).decode()}


def publish_crops(publisher, *crops):
    return publisher.rpc("publish_crops", {"batch": {"crops": list(crops)}})


def test_only_rows_that_differ_are_written(publisher, sql):
    publish(publisher, vod("1", "Marrow", "Xi"), vod("2", "Marrow", started_at=None))
    before = row_versions(sql)
    publish(publisher, vod("1", "Marrow", "Xi"), vod("2", "Marrow", started_at=None))
    assert row_versions(sql) == before
    publish(publisher, vod("1", "Marrow", matchup("Xi", 100, rank="legend")))
    assert [table for table, _ in row_versions(sql) - before] == ["matchups"]


def test_a_video_s_matchups_are_replaced_wholly(publisher, visitor):
    publish(publisher, vod("1", "Marrow", "Misread", "Dropped"), vod("2", "Other"))
    publish(publisher, vod("1", "Marrow", "Corrected"))
    assert (names_in(visitor, "1"), names_in(visitor, "2")) == (["Marrow", "Corrected"], ["Other"])
    assert visitor.rpc("suggest_names", {"query": "Misread"}) == []
    assert visitor.rpc("site_totals")["names"] == 3


def test_nothing_of_a_removed_video_is_left(publisher, visitor, sql):
    publish(publisher, vod("1", "Marrow", "Shared", live=True), vod("2", "Shared", streamer=streamer("8", "kettle")))
    publish_crops(publisher, crop("1", 0))
    assert publish(publisher, remove=["1", "unknown"]) == {"published": 0, "removed": 1}

    for function, arguments in {
        "search_matchups": {"query": "Marrow"},
        "suggest_names": {"query": "Mar"},
        "get_player": {"name": "Marrow"},
        "get_matchup": {"id": "1-0"},
        "get_vod": {"id": "1"},
        "vod_matchups": {"id": "1"},
        "get_streamer": {"streamer": "lantern"},
        "streamer_vods": {"streamer": "70"},
        "list_streamers": {"live_only": True},
        "matchup_crops": {"ids": "1-0"},
    }.items():
        assert visitor.rpc(function, arguments) == [], function
    assert [row["id"] for row in visitor.rpc("latest_matchups")] == ["2-0"]
    assert visitor.rpc("site_totals").items() >= {"matchups": 1, "names": 1, "vods": 1, "streamers": 1}.items()
    assert len(row_versions(sql)) == 5


@pytest.mark.parametrize(
    "bad",
    [
        vod("2", matchup("Xi", rank="wood")),
        vod("2", matchup("Xi", 1), matchup("Yu", 1)),
        vod("2", "Xi", url="javascript:alert(1)"),
        vod("2,3", "Xi"),
        vod("9", "Xi"),
    ],
    ids=["unknown rank", "slot twice", "not a web link", "comma in id", "also removed"],
)
def test_a_bad_batch_changes_nothing(publisher, sql, bad):
    publish(publisher, vod("1", "Marrow"), vod("9", "Kept"))
    before = row_versions(sql)
    with pytest.raises(PermanentError, match="refused publish_vods"):
        publish(publisher, vod("1", "Changed"), bad, remove=["9"])
    assert row_versions(sql) == before


def test_a_login_can_pass_to_another_account(publisher, visitor):
    publish(publisher, vod("1", "Marrow", streamer=streamer("70", "lantern")))
    publish(publisher, vod("2", "Xi", streamer=streamer("8", "lantern"), started_at="2026-04-01T00:00:00Z"))
    assert visitor.rpc("get_streamer", {"streamer": "lantern"})[0]["id"] == "8"
    publish(publisher, vod("1", "Marrow", streamer=streamer("70", "renamed")))
    assert visitor.rpc("get_matchup", {"id": "1-0"})[0]["streamer"] == "Renamed"


def test_published_vods_pages_past_the_row_limit(publisher):
    ids = sorted(str(number) for number in range(1100))
    publish(publisher, *(vod(id, "Marrow") for id in ids))
    first = publisher.rpc("published_vods", {"page_size": 5000})
    second = publisher.rpc("published_vods", {"after": first[-1]["id"]})
    assert (len(first), [row["id"] for row in first + second]) == (1000, ids)
    assert publisher.rpc("published_vods", {"ids": "999,none"}) == [
        {"id": "999", "digest": "digest-999", "matchups": 1}
    ]


def test_crops_are_kept_only_for_known_matchups_and_go_with_a_withdrawn_name(publisher, visitor):
    publish(publisher, vod("1", "Marrow", "Xi"))
    assert publish_crops(publisher, crop("1", 0), crop("1", 0), crop("1", 100), crop("1", 7), crop("2", 0)) == 2
    assert publish_crops(publisher, crop("1", 0)) == 0
    publish(publisher, vod("1", "Corrected", None))
    assert visitor.rpc("matchup_crops", {"ids": "1-0,1-100,junk"}) == [{"id": "1-0", "jpeg": crop("1", 0)["jpeg"]}]
    assert [row["has_crop"] for row in visitor.rpc("vod_matchups", {"id": "1"})] == [True, False]


def test_trimming_takes_the_oldest_crops_and_only_keeping_none_shrinks_their_files(publisher, visitor):
    publish(publisher, vod("new", "Marrow", "Xi", started_at="2026-04-01T00:00:00Z"), vod("old", "Marrow"))
    publish_crops(publisher, crop("new", 100), crop("new", 0), crop("old", 0))
    before = publisher.rpc("search_database_size")
    assert [publisher.rpc("trim_crops", {"keep_bytes": 5999}) for _ in range(2)] == [2, 0]
    after = publisher.rpc("search_database_size")
    assert [row["id"] for row in visitor.rpc("matchup_crops", {"ids": "new-0,new-100,old-0"})] == ["new-100"]
    assert (before["crop_bytes"], after["crop_bytes"], after["matchups"]) == (9000, 3000, 3)
    assert after["database_bytes"] > after["disk_bytes"] > after["crop_file_bytes"] >= before["crop_file_bytes"]
    assert [publisher.rpc("trim_crops", {"keep_bytes": 0}) for _ in range(2)] == [1, 0]
    assert publisher.rpc("search_database_size")["crop_file_bytes"] < before["crop_file_bytes"]


def test_trimming_takes_the_oldest_two_thousand_a_call(publisher, visitor):
    slots = range(0, 200_300, 100)
    publish(publisher, vod("1", *["Marrow"] * len(slots), duration=slots.stop))
    for first in range(0, len(slots), 100):
        publish_crops(publisher, *(crop("1", slot, size=1) for slot in slots[first : first + 100]))
    assert publisher.rpc("trim_crops", {"keep_bytes": 1}) == 2000
    assert [row["id"] for row in visitor.rpc("matchup_crops", {"ids": "1-199900,1-200000"})] == ["1-200000"]
    assert [publisher.rpc("trim_crops", {"keep_bytes": 1}) for _ in range(2)] == [2, 0]
