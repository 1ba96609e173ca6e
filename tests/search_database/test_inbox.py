import pytest

from bazaarghost_dagster.stores.search.failures import Refused
from tests.support.supabase import publish, vod


@pytest.fixture(autouse=True)
def video(publisher):
    publish(publisher, vod("1", "Marrow", "Xi"))


def suggest(visitor, name, id="1-100"):
    return visitor.rpc("report_wrong_name", {"id": id, "suggested_name": name})


def test_reports_wait_once_each_until_acknowledged(publisher, visitor):
    for _ in range(2):
        assert suggest(visitor, " @Xiao ") == visitor.rpc("report_stale_video", {"vod_id": "1"}) == {"received": True}
    reports = publisher.rpc("read_reports", {"page_size": 10})
    assert [(row["kind"], row["vod_id"], row["slot"], row["suggested_name"]) for row in reports] == [
        ("wrong_name", "1", 100, "Xiao"),
        ("stale", "1", None, None),
    ]
    assert visitor.rpc("get_matchup", {"id": "1-100"})[0]["name"] == "Xi"
    assert publisher.rpc("acknowledge_reports", {"ids": f"{reports[0]['id']},0"}) == 1
    assert publisher.rpc("read_reports") == reports[1:]


@pytest.mark.parametrize(
    ("id", "name", "reason"),
    [
        ("1-7", "Xiao", "no such matchup"),
        ("1-100", "Xi", "already shown"),
        ("1-100", "=SUM(A1)", "2 to 32 letters"),
        ("1-100", "a\nb", "2 to 32 letters"),
        ("1-100", "x" * 33, "2 to 32 letters"),
        ("1-100", None, "2 to 32 letters"),
    ],
    ids=["unknown matchup", "same name", "formula", "two lines", "long", "null"],
)
def test_a_senseless_report_is_refused(visitor, id, name, reason):
    with pytest.raises(Refused, match=reason):
        suggest(visitor, name, id)


def test_an_unknown_video_cannot_be_flagged(visitor):
    with pytest.raises(Refused, match="no such video"):
        visitor.rpc("report_stale_video", {"vod_id": "2"})


def test_one_matchup_takes_five_suggestions(visitor):
    for number in range(5):
        suggest(visitor, f"Name{number}")
    with pytest.raises(Refused, match="inbox is full"):
        suggest(visitor, "Sixth")
    assert suggest(visitor, "Sixth", "1-0") == {"received": True}


@pytest.mark.parametrize(
    "flood",
    [
        "insert into search.reports (kind, vod_id) select 'wrong_name', n from generate_series(1, 1000) as n",
        "insert into search.report_rates values ('wrong_name', date_trunc('hour', now(), 'UTC'), 200)",
    ],
    ids=["waiting", "this hour"],
)
def test_a_flood_of_one_kind_is_capped_and_leaves_room_for_the_other(visitor, sql, flood):
    sql.execute(flood)
    with pytest.raises(Refused, match="inbox is full"):
        suggest(visitor, "Xiao")
    assert visitor.rpc("report_stale_video", {"vod_id": "1"}) == {"received": True}


def test_the_hourly_cap_lapses(visitor, sql):
    sql.execute("insert into search.report_rates values ('wrong_name', now() - interval '2 hours', 200)")
    assert suggest(visitor, "Xiao") == {"received": True}
