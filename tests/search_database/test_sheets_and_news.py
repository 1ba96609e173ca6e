import csv
import io

from tests.support.supabase import board, fight, matchup, publish, vod


def read(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def test_a_sheet_has_a_fights_facts_and_links(publisher, visitor):
    cards = board((0, 2, "Force Field"), (3, 1, None))
    publish(publisher, vod("1", fight("Marrow", 90, 8, 5, "ghost", board=cards, hero="Tinker"), title='A "run",\n二'))
    sheet = visitor.rpc("matchups_csv", {"player": "marrow", "site": "https://ghost.example/"})
    assert (sheet["csv"][0], sheet["after"]) == ("\ufeff", None)
    assert read(sheet["csv"]) == [
        {"played_at": "2026-03-01 12:01:30", "name": "Marrow", "state": "complete", "rank": "gold"}
        | {"day": "8", "wins": "5", "winner": "ghost", "hero": "Tinker", "board": "Force Field, ?"}
        | {"streamer": "Lantern", "streamer_hero": "", "streamer_board": "", "title": 'A "run",\n二'}
        | {"url": "https://www.twitch.tv/videos/1?t=0h1m30s", "result_url": "https://www.twitch.tv/videos/1?t=0h1m55s"}
        | {"page": "https://ghost.example/?matchup=1-90"}
    ]


def test_text_stays_text_in_a_spreadsheet(publisher, visitor):
    marked = ["=1+1", " @SUM(A1)", "\uff1dA1", "\tx", "-x", "+x", "007", "1e5", "1-2", "TRUE", "Mar-1", "3Sept"]
    plain = ["May", "Marrow1", "2fast", "a=b", "e5"]
    publish(publisher, vod("1", *reversed(marked + plain)))
    names = [row["name"] for row in read(visitor.rpc("matchups_csv", {"streamer": "lantern"})["csv"])]
    assert names == [f"'{name}" for name in marked] + plain


def test_news_is_what_was_indexed_last_of_all_that_may_be_the_player(publisher, visitor, sql):
    publish(publisher, vod("1", *["Liam"] * 120))
    sql.execute("update search.matchups set indexed_at = now() - interval '1 hour'")
    doubtful = [matchup("Ilam", 900, confidence=0.89), matchup("Lia", 800, state="partial")]
    others = ["Ilam", "Liamx", "Lia", matchup("Ilam", 700, confidence=0.9)]
    publish(publisher, vod("2", *others, "LIAM", *doubtful, started_at="2025-01-01T00:00:00Z"))
    news = visitor.rpc("player_news", {"name": "Liam", "page_size": 4})
    assert [row["id"] for row in news] == ["2-900", "2-800", "2-400", "1-11900"]
