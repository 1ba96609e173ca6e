import random
from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.stores.search.published import all_rows, published_matchups
from tests.support.supabase import board, fight, matchup, publish, streamer, vod

SHIELDS = board((0, 2, "Force Field"), (3, 1, None), (4, 2, "Force Field"), (9, 1, "Cog"))
SHIPS = board((1, 3, "Galleon"), (4, 1, "Cog"))
FIGHTS = [
    fight("Marrow", 100, 8, 5, "ghost", board=SHIELDS, hero="Tinker", streamer_board=SHIPS, streamer_hero="Sailor"),
    fight("marrow", 200, 9, 5, "streamer", board=SHIPS, hero="Sailor", streamer_board=[]),
    fight("Marrow", 300, 3, 0, "ghost", board=None),
    matchup("Marrow", 400, state="partial", board=SHIELDS, hero="Tinker"),
]


@pytest.fixture
def fights(publisher):
    publish(publisher, vod("1", *FIGHTS))


def boards_of(rows):
    return [[row.get(key) for key in ("board", "hero", "streamer_board", "streamer_hero")] for row in rows]


def test_boards_come_back_as_they_were_sent_and_can_be_sent_again(fights, publisher, visitor):
    shown = published_matchups(visitor, "1")
    assert boards_of(shown) == boards_of(FIGHTS)
    publish(publisher, vod("1", *shown))
    assert published_matchups(visitor, "1") == shown


def test_a_rescan_adds_a_board_and_makes_no_news(fights, publisher, visitor, sql):
    sql.execute("update search.matchups set indexed_at = '2026-03-02Z'")
    publish(publisher, vod("1", FIGHTS[2] | {"board": SHIPS}))
    [row] = visitor.rpc("get_matchup", {"id": "1-300"})
    assert (row["board"], row["indexed_at"][:10]) == (SHIPS, "2026-03-02")


def test_a_search_is_filtered_by_the_ghosts_card_and_hero(fights, visitor):
    for filters, times in [
        ({"card": "force-field"}, [400, 100]),
        ({"card": "GALLEON"}, [200]),
        ({"hero": "sailor", "card": "Cog"}, [200]),
        ({"hero": "Cog"}, []),
        ({"card": "?"}, []),
    ]:
        assert [row["time"] for row in visitor.rpc("search_matchups", {"query": "Marrow", **filters})] == times


def test_a_cards_record_counts_a_fight_once_and_follows_withdrawals(fights, publisher, visitor):
    [card] = visitor.rpc("get_card", {"card": "force field"})
    totals = {"id": "force-field", "name": "Force Field", "size": 2, "matchups": 2, "won": 1, "lost": 0}
    assert card == totals | {"by_day": [{"day": 8, "won": 1, "lost": 0}]}
    assert visitor.rpc("list_cards")["cards"][1] == totals

    publish(publisher, vod("1", *FIGHTS[1:3]))
    assert visitor.rpc("get_card", {"card": "force-field"}) == visitor.rpc("get_hero", {"hero": "Tinker"}) == []
    assert visitor.rpc("get_hero", {"hero": "Sailor"})[0]["lost"] == 1
    publish(publisher, remove=["1"])
    assert visitor.rpc("list_cards") == {"cards": [], "heroes": []}


def test_a_renamed_card_keeps_its_name_when_an_older_video_is_sent_again(fights, publisher, visitor):
    renamed = [{"slot": 0, "size": 1, "id": "cog", "name": "Gear"}]
    publish(publisher, vod("2", matchup("Xi", board=renamed), started_at="2026-04-01T00:00:00Z"))
    publish(publisher, vod("1", *FIGHTS))
    assert visitor.rpc("get_card", {"card": "cog"})[0]["name"] == "Gear"


def test_a_player_is_a_whole_name_in_any_capitals(fights, publisher, visitor):
    publish(publisher, vod("2", "Marr0w", "Renamed", matchup("Vete", 900, state="partial")))
    [player] = visitor.rpc("get_player", {"name": "MARROW"})
    assert (player["name"], player["matchups"], player["won"], player["lost"]) == ("Marrow", 3, 2, 1)
    assert [(each["name"], each["matchups"]) for each in player["heroes"]] == [("Sailor", 1), ("Tinker", 1)]
    assert [(each["name"], each["matchups"], each["won"]) for each in player["cards"]] == [
        ("Cog", 2, 1),
        ("Force Field", 1, 1),
        ("Galleon", 1, 0),
    ]
    assert visitor.rpc("get_player", {"name": "Vete"}) == visitor.rpc("get_player") == []
    assert visitor.rpc("get_player", {"name": "marrow,renamed,Marrow"})[0]["matchups"] == 4
    listed = visitor.rpc("list_matchups", {"player": "MARROW,renamed"})
    assert [row["id"] for row in listed] == ["1-300", "1-200", "1-100", "2-100"]


def test_lists_are_whole_and_newest_first_across_overlapping_videos(publisher, visitor):
    rng, first = random.Random(1), datetime(2026, 3, 1, tzinfo=UTC)
    videos, everything = [], []
    for number in range(80):
        started_at, owner = first + timedelta(minutes=rng.randrange(600)), rng.choice(["7", "8"])
        rows = []
        for slot in rng.sample(range(20_000), 3):
            cards = board((0, 1, "Cog"), *[(1, 3, "Galleon")] * (rng.random() < 0.1))
            rows.append(matchup("Xi", slot, board=cards, day=rng.randint(1, 2)))
            facts = {"streamer": [owner], "day": [rows[-1]["day"]], "card": [card["id"] for card in cards]}
            everything.append((first - started_at - timedelta(seconds=slot), str(number), slot, facts))
        videos.append(vod(str(number), *rows, started_at=started_at.isoformat(), streamer=streamer(owner, f"s{owner}")))
    publish(publisher, *videos)

    for filters in [{"card": "cog", "day": 1}, {"card": "galleon"}, {"streamer": "7"}, {"card": "none"}]:
        passing = [each for each in sorted(everything) if all(filters[key] in each[3][key] for key in filters)]
        listed = all_rows(visitor, "list_matchups", filters | {"page_size": 25})
        assert [row["id"] for row in listed] == [f"{video}-{slot}" for _, video, slot, _ in passing], filters
