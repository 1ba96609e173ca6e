import pytest

from bazaarghost_dagster.stores.search.failures import Refused
from tests.support.supabase import matchup, publish, streamer, vod


def test_the_latest_matchups_interleave_videos_and_leave_out_the_nameless(publisher, visitor):
    publish(publisher, vod("1", "Aa", "Cc", None), vod("2", "Bb", "Dd", started_at="2026-03-01T12:00:50Z"))
    assert [row["name"] for row in visitor.rpc("latest_matchups", {"page_size": 3})] == ["Dd", "Cc", "Bb"]


def test_a_stream_stops_being_live_when_publishing_stops(publisher, visitor, sql):
    publish(publisher, vod("1", live=True), vod("2", "Marrow", streamer=streamer("8", "kettle")))
    assert [row["login"] for row in visitor.rpc("list_streamers", {"live_only": True})] == ["lantern"]
    assert visitor.rpc("site_totals")["vods"] == 1
    sql.execute("update search.vods set published_at = now() - interval '3 hours'")
    assert visitor.rpc("list_streamers", {"live_only": True}) == []


def test_streamers_and_their_videos_page(publisher, visitor):
    newest = vod("0", "Xi", started_at="2026-04-01T00:00:00Z")
    publish(publisher, vod("1", "Marrow"), vod("2", "Marrow"), newest, vod("3", streamer=streamer("8", "kettle")))
    first = visitor.rpc("streamer_vods", {"streamer": "lantern", "page_size": 2})
    rest = visitor.rpc("streamer_vods", {"streamer": "lantern", "after": first[-1]["cursor"]})
    assert [row["id"] for row in first + rest] == ["0", "2", "1"]
    [lantern] = visitor.rpc("list_streamers", {"page_size": 1})
    assert (lantern["vods"], lantern["matchups"], lantern["latest_vod_id"]) == (3, 3, "0")
    assert [row["login"] for row in visitor.rpc("list_streamers", {"after": lantern["id"]})] == ["kettle"]


def test_a_video_lists_its_matchups_by_time(publisher, visitor):
    publish(publisher, vod("yt-a-1", matchup("Late", 1, time=1000), matchup(None, 2, time=99.5, state="masked")))
    first = visitor.rpc("vod_matchups", {"id": "yt-a-1", "page_size": 1})
    rest = visitor.rpc("vod_matchups", {"id": "yt-a-1", "after": first[0]["cursor"]})
    assert [row["id"] for row in first + rest] == ["yt-a-1-2", "yt-a-1-1"]
    assert visitor.rpc("get_vod", {"id": "yt-a-1"})[0]["times"] == [99, 1000]
    assert visitor.rpc("get_matchup", {"id": "yt-a-1-1"})[0]["played_at"] == "2026-03-01T12:16:40+00:00"


@pytest.mark.parametrize("id", ["", "1", "1-", "1-99999999999999", None])
def test_a_malformed_matchup_id_finds_nothing(publisher, visitor, id):
    publish(publisher, vod("1", "Marrow"))
    assert visitor.rpc("get_matchup", {"id": id}) == []


def test_a_player_s_latest_rank_is_the_last_one_known(publisher, visitor):
    publish(
        publisher, vod("1", "Marrow", matchup("Marrow", 5, rank="legend"), matchup("Marrow", 9, rank=None), "Marr0w")
    )
    [player] = visitor.rpc("get_player", {"name": "Marrow"})
    assert (player["matchups"], player["streamers"], player["latest_rank"]) == (3, 1, "legend")


def test_crops_are_fetched_a_hundred_at_most(visitor):
    with pytest.raises(Refused, match="at most 100"):
        visitor.rpc("matchup_crops", {"ids": ",".join(["1-0"] * 101)})
