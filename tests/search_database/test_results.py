import pytest

from bazaarghost_dagster.stores.search.failures import Refused
from tests.support.supabase import fight, publish, vod


@pytest.fixture(autouse=True)
def _fights(publisher):
    fights = [fight("Marrow", 100, 8, 5, "ghost"), fight("Marrow", 200, 8, 2, "streamer")]
    publish(publisher, vod("1", *fights, fight("Marrow", 300, 3, 0, "ghost"), fight("Marrow", 400, 4, 0, None)))


def test_a_matchup_carries_its_result_and_a_link_to_it(visitor):
    won, unknown = (visitor.rpc("get_matchup", {"id": id})[0] for id in ("1-100", "1-400"))
    assert [won[key] for key in ("day", "wins", "winner", "decided")] == [8, 5, "ghost", 130]
    assert won["result_url"] == "https://www.twitch.tv/videos/1?t=0h2m5s"
    assert (unknown["winner"], unknown["decided"], unknown["result_url"]) == (None, None, None)


@pytest.mark.parametrize(
    ("filters", "times"),
    [({"winner": "ghost"}, [300, 100]), ({"day": 8}, [200, 100]), ({"winner": "streamer", "day": 3}, [])],
    ids=str,
)
def test_filters(visitor, filters, times):
    assert [row["time"] for row in visitor.rpc("search_matchups", {"query": "marr", **filters})] == times


def test_a_players_record(visitor):
    [player] = visitor.rpc("get_player", {"name": "Marrow"})
    assert (player["won"], player["lost"]) == (2, 1)
    assert player["by_day"] == [{"day": 3, "won": 1, "lost": 0}, {"day": 8, "won": 1, "lost": 1}]


def test_what_is_refused(visitor):
    for function, arguments, reason in (
        ("search_matchups", {"query": "marrow", "winner": "me"}, "ghost or streamer"),
        ("report_wrong_result", {"id": "1-100", "winner": "me"}, "ghost or streamer"),
        ("report_wrong_result", {"id": "1-100", "winner": "ghost"}, "already shown"),
        ("report_wrong_result", {"id": "1-7", "winner": "ghost"}, "no such matchup"),
    ):
        with pytest.raises(Refused, match=reason):
            visitor.rpc(function, arguments)
