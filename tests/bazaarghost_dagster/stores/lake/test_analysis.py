"""The analysts' models, and the manual's questions."""

import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from bazaarghost_dagster.base.records import AvailabilityCheck, Streamer, Vod
from bazaarghost_dagster.pipeline.upkeep.pruning import prune
from bazaarghost_dagster.pipeline.upkeep.selection import Rule
from bazaarghost_dagster.stores.control import decisions, streamers, vods
from bazaarghost_dagster.stores.lake.models import materialize_matchups
from bazaarghost_dagster.stores.lake.queries import write_parquet
from bazaarghost_dagster.stores.lake.warehouse import fetch, open_warehouse
from sfot.cards.records import BoardCard
from tests.support.lake import THEN, detection, query, scan

MANUAL = Path(__file__).parents[4] / "docs" / "query.md"
S, G = "streamer", "ghost"
OAR, COG, UNKNOWN = BoardCard(0, 1, "oar", "Oar"), BoardCard(1, 2, "cog", "Cog"), BoardCard(3, 1)


def video(vod_id, fights, *, streamer="Lantern", hours=0.0):
    """A fight is its day, wins and winner, and then any other fields. They are five minutes apart, a chunk each."""
    began, url = THEN + timedelta(hours=hours), f"https://www.twitch.tv/videos/{vod_id}"
    scans = []
    for start, (day, wins, winner, *more) in zip(range(0, 9000, 300), fights, strict=False):
        found = detection(start, **{"name": f"Kai{start}", "day": day, "wins": wins, "winner": winner} | dict(*more))
        scans.append(scan(vod_id, found, start=start, end=start + 300))
    return Vod(vod_id, "twitch", streamer, url, None, began, 9000, True), scans


def store(stores, videos):
    names = {vod.streamer_id for vod, _ in videos} - {None}
    streamers.register(stores.control, [Streamer(name, name.lower(), name) for name in names])
    vods.register(stores.control, [vod for vod, _ in videos])
    stores.lake.checks.append([AvailabilityCheck(vod.vod_id, THEN, "available", "It plays.") for vod, _ in videos])
    stores.lake.scans.replace([each for _, scans in videos for each in scans])


# The fights of one video, the hours to the next, that one's fights, and each run's days, wins, fights and missing ones.
RUNS = {
    "whole": ([(1, 0, S), (2, 1, G), (3, 1, S)], 0, [], [(3, 2, 3, 0)]),
    "given up": ([(1, 0, G), (1, 0, G), (2, 0, None)], 0, [], [(1, 0, 1, 0), (2, 0, 2, 0)]),
    "fights missing": ([(2, 1, S), (7, 5, G)], 0, [], [(7, 5, 2, 5)]),
    "resumed tomorrow": ([(1, 0, S), (2, 1, None)], 24, [(4, 3, S)], [(4, 4, 3, 1)]),
    "a month later": ([(1, 0, S)], 720, [(2, 1, S)], [(1, 1, 1, 0), (2, 2, 1, 1)]),
    "tomorrow and far on": ([(1, 0, S)], 24, [(9, 5, S)], [(1, 1, 1, 0), (9, 6, 1, 8)]),
    "wins fell": ([(4, 3, S), (6, 3, G)], 0, [], [(4, 4, 1, 3), (6, 3, 1, 5)]),
    "wins leapt": ([(4, 0, G), (6, 2, G)], 0, [], [(4, 0, 1, 3), (6, 2, 1, 5)]),
    "ten wins": ([(10, 9, S), (12, None, S)], 0, [], [(10, 10, 1, 9), (12, None, 1, 11)]),
    "day unread": ([(None, None, S), (2, 1, S), (None, None, S), (4, 3, G), (None, None, G)], 0, [], [(4, 3, 3, 1)]),
    "uploaded at once": ([(1, 0, S), (2, 1, S)], 0.01, [(1, 0, G), (2, 0, G)], [(2, 2, 2, 0), (2, 0, 2, 0)]),
}


def test_fights_become_runs_across_chunks_videos_and_gaps(bare_stores):
    videos = [video("998", [(1, 0, S)], streamer=None), video("999", [(2, 1, S)], streamer=None, hours=1)]
    for number, (case, (first, hours, second, _)) in enumerate(RUNS.items(), 1):
        videos += [video(f"{number}1", first, streamer=case), video(f"{number}2", second, streamer=case, hours=hours)]
    store(bare_stores, videos)
    found = {}
    for run in query(bare_stores, "from runs order by started_at"):
        found.setdefault(run["streamer"], []).append((run["days"], run["wins"], run["fights"], run["fights_missing"]))
        assert (run["run_id"], run["fights"]) == (run["matchup_ids"][0], len(run["matchup_ids"]))
    assert found == {case: runs for case, (*_, runs) in RUNS.items()} | {None: [(1, 1, 1, 0), (2, 2, 1, 1)]}


@pytest.fixture
def played(bare_stores):
    sailor = {"board": (OAR, replace(OAR, slot=1), UNKNOWN), "hero": "Sailor", "name": "Marrowind"}
    tinker = {"streamer_board": (COG,), "streamer_hero": "Tinker"}
    mirrored = {"streamer_board": (OAR, COG), "board": (), "name": None, "state": "masked"}
    first = video("1", [(9, 8, G, sailor | tinker), (10, 8, S, tinker), (11, 9, S, sailor | tinker)])
    second = video("2", [(9, 3, G, sailor), (10, 3, None, sailor), (1, 0, S, mirrored)], streamer="Kettle", hours=1)
    store(bare_stores, [first, second])
    return bare_stores


def test_each_card_of_each_side_is_a_row_and_counts_once_a_board(played):
    cards = query(played, "select side, slot, card, hero, won from fight_cards where matchup_id = '1-0' order by all")
    assert [tuple(card.values()) for card in cards] == [
        (G, 0, "Oar", "Sailor", True),
        (G, 1, "Oar", "Sailor", True),
        (G, 3, None, "Sailor", True),
        (S, 1, "Cog", "Tinker", False),
    ]
    rates = query(played, "from card_win_rates where card = 'Oar' or card is null order by day")
    assert [tuple(rate.values()) for rate in rates] == [
        ("Oar", None, 1, 1, 1, 1.0),
        ("Oar", "Sailor", 9, 2, 2, 1.0),
        ("Oar", "Sailor", 11, 1, 0, 0.0),
    ]


def test_hides_removals_and_prunes_reach_every_model(played):
    def left():
        lists = """
            select (select list(distinct matchup_id order by matchup_id) from fight_cards) as with_cards,
                (select list_sort(flatten(list(matchup_ids))) from runs) as in_runs,
                (select sum(boards) from card_win_rates) as boards
        """
        [row] = query(played, lists)
        assert (row["with_cards"] or []) == (row["in_runs"] or [])
        return row["with_cards"], row["boards"]

    control = played.control
    decisions.hide_player(control, "marrowind", is_exact=True)
    assert left() == (["1-300", "2-600"], 3)
    decisions.unhide_player(control, "marrowind")
    decisions.decide(control, "1", 0, "removed", True)
    decisions.set_video_hidden(control, "2", True)
    assert left() == (["1-300", "1-600"], 3)
    decisions.set_video_hidden(control, "2", False)
    control.execute("update control.streamers set hidden_at = now() where streamer_id = 'Lantern'")
    assert left() == (["2-0", "2-300", "2-600"], 3)
    played.lake.checks.append([AvailabilityCheck("2", THEN + timedelta(1), "unavailable", "It is gone.")])
    prune(played, Rule(keep=0))
    assert left() == (None, None)


def test_publishing_one_video_opens_none_of_them(played):
    views = {row["name"] for row in query(played, "show tables", ["1"])}
    assert "matchups" in views
    assert views.isdisjoint({"fights", "fight_cards", "card_win_rates", "runs"})


def test_the_manuals_questions_run_as_printed_and_agree(played, tmp_path, monkeypatch):
    materialize_matchups(played, None)
    (default_home := tmp_path / ".local/share/bazaarghost").parent.mkdir(parents=True)
    default_home.symlink_to(played.home.path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    notebook, answers = {}, []
    with open_warehouse(played) as session:
        for language, code in re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text(), re.DOTALL):
            if language == "sql":
                answers.append(fetch(session, code))
            elif language == "python":
                exec(code, notebook)
                if answers:
                    assert notebook.pop("answer").to_dicts() == answers[-1]
            elif export := re.fullmatch(r'bazaarghost sql "(.+)" --parquet (\S+)\n', code):
                write_parquet(played, export[1], Path(export[2]))
    assert [tuple(rows[0].values()) for rows in answers] == [
        (THEN + timedelta(minutes=65), "Kettle", None, "https://www.twitch.tv/videos/2?t=0h5m0s"),
        ("Marrowind", 4, 2),
        (1, 1, 0.0),
        ("Cog", 4, 0.75),
        ("Kettle", 2, 0, 5.5),
    ]
    assert answers[-1][1] == {"streamer": "Lantern", "runs": 1, "ten_wins": 1, "days": 11}
