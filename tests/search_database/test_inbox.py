import hashlib
import json
from contextlib import suppress

import httpx
import pytest

from bazaarghost_dagster.stores.search.failures import Refused
from tests.support.supabase import PUBLISHABLE_KEY, publish, search_home, vod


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


def test_one_matchup_takes_five_suggestions_from_a_visitor(visitor):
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


def flood(visitor, address):
    """Returns how many of 30 reports were taken."""
    taken = 0
    for number in range(30):
        with suppress(Refused):
            visitor.rpc("report_wrong_name", {"id": f"2-{number * 100}", "suggested_name": "Spam"}, visitor=address)
            taken += 1
    return taken


def test_one_visitor_locks_out_no_other_and_is_not_stored_by_address(publisher, visitor, sql):
    publish(publisher, vod("2", *["Marrow"] * 30))
    assert flood(visitor, "2001:db8::1") == 20
    arguments = {"id": "1-100", "suggested_name": "Xiao"}
    with pytest.raises(Refused, match="Your share"):
        visitor.rpc("report_wrong_name", arguments, visitor="2001:db8::2")
    assert visitor.rpc("report_wrong_name", arguments, visitor="203.0.113.7") == {"received": True}
    stored = [sql.execute(f"table search.{table}").fetchall() for table in ("reports", "visitor_rates")]
    assert "203.0.113" not in repr(stored)


def test_one_visitor_uses_up_neither_a_matchups_suggestions_nor_a_day(visitor, sql):
    def report(name, address):
        return visitor.rpc("report_wrong_name", {"id": "1-100", "suggested_name": name}, visitor=address)

    for number in range(5):
        report(f"Name{number}", "203.0.113.7")
    assert report("Sixth", "203.0.113.8") == {"received": True}
    sql.execute("update search.visitor_rates set hour = hour + interval '1 minute', taken = 50")
    with pytest.raises(Refused, match="Your share"):
        report("Seventh", "203.0.113.8")
    sql.execute("update search.visitor_rates set hour = hour - interval '1 day'")
    assert report("Seventh", "203.0.113.8") == {"received": True}


@pytest.mark.thorough
def test_through_supabase_a_visitor_is_who_its_edge_says(publisher, search_url, tmp_path):
    publish(publisher, vod("2", *["Marrow"] * 30))
    with search_home("supabase", search_url, tmp_path) as home:

        def report(number, **headers):
            body = {"id": f"2-{number * 100}", "suggested_name": "Spam"}
            headers = {"apikey": PUBLISHABLE_KEY, **{name.replace("_", "-"): headers[name] for name in headers}}
            url = f"{home.values['SUPABASE_URL']}/rest/v1/rpc/report_wrong_name"
            return httpx.post(url, json=body, headers=headers, trust_env=False).status_code

        made_up = [
            {"x_forwarded_for": f"10.0.0.{n}, 203.0.113.7", "x_bazaarghost_visitor": f"10.0.0.{n}"} for n in range(21)
        ]
        assert [report(number, **headers) for number, headers in enumerate(made_up)] == [200] * 20 + [429]
        assert report(21, cf_connecting_ip="203.0.113.8", x_forwarded_for="203.0.113.7") == 200


def set_follows(visitor, browser, names):
    keys = {"p256dh": "B" * 87, "auth": "a" * 22}
    return visitor.rpc("set_push_follows", {"address": f"https://fcm.googleapis.com/{browser}", "names": names, **keys})


def test_a_browser_that_follows_can_stop_however_full_the_inbox_is(publisher, visitor, sql):
    set_follows(visitor, "new", "Marrow,Xi")
    sql.execute("delete from search.reports")
    earlier = hashlib.md5(b"https://fcm.googleapis.com/earlier").hexdigest()
    assert publisher.rpc("publish_site", {"batch": {}})["wants_browsers"]
    assert not publisher.rpc("publish_site", {"batch": {"browsers": [earlier]}})["wants_browsers"]

    sql.execute("update search.report_rates set taken = 200")
    sql.execute("update search.visitor_rates set taken = 50")
    for browser, names in [("new", "Xi"), ("new", ""), ("earlier", "")]:
        assert set_follows(visitor, browser, names) == {"received": True}
    assert [json.loads(row["suggested_name"])["names"] for row in publisher.rpc("read_reports")] == [[], []]
    for _ in range(2):
        with pytest.raises(Refused, match="inbox is full"):
            set_follows(visitor, "stranger", "")


def test_only_a_link_to_a_channel_asks_for_one(visitor):
    def is_taken(subject):
        with suppress(Refused):
            return visitor.rpc("send_request", {"kind": "add_channel", "subject": subject})

    channels = ["@kettle", "twitch.tv/Kettle.", "https://m.twitch.tv/kettle/videos?x=1", "twitch.tv/popout/kettle/chat"]
    channels += ["twitch.tv/directory_fan", "youtube.com/@kettle"]
    others = ["twitch.tv/directory", "https://www.twitch.tv/Directory/category/the-bazaar", "twitch.tv/videos/1"]
    others += ["twitch.tv/search?term=a", "twitch.tv/popout/", "twitch.tv/", "twitch.tv/a-b", "example.org/kettle"]
    assert list(filter(is_taken, channels + others)) == channels
