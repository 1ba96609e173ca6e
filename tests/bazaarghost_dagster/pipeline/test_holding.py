import json
from dataclasses import replace

import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.records import Streamer
from bazaarghost_dagster.base.repeats import name_key
from bazaarghost_dagster.cli import ingest
from bazaarghost_dagster.cli.held import held
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.notifying.delivery import notify
from bazaarghost_dagster.pipeline.publishing import holding, moderation
from bazaarghost_dagster.pipeline.upkeep.backup import back_up
from bazaarghost_dagster.pipeline.upkeep.restore import restore
from bazaarghost_dagster.stores.control import held_names
from bazaarghost_dagster.stores.lake.unpublished import with_unpublished
from tests.support.indexing import seen
from tests.support.messaging import follow

WIDGET = ["NewSub"] * 4


def problem(index):
    return f"name_held:{index.channel.id}:NewSub"


def test_the_fourth_reading_withdraws_the_first_three_and_is_told_to_nobody(index, discord):
    follow(index, "1", "NewSub")
    index.add(["NewSub", "Kai"], [], ["Ada", "NevvSub", None, "NewSub"], days_old=2)
    index.publish()
    assert (notify(index.stores).sent, len(index.published_names()), index.incidents()) == (1, 5, [])

    [live] = index.add(["Bo", "NewSub", seen(300, "New", state="partial")])
    index.publish(among=[live.id])
    assert (notify(index.stores).sent, index.incidents()) == (0, [problem(index)])
    index.publish()
    assert index.published_names() == index.names("(from matchups where is_public)") == ["Ada", "Bo", "Kai"]
    assert {row["status"] for row in with_unpublished(index.home, [], "NewSub", {}, 9)} == {"held"}

    assert index.run(held, "release", "newsub") == "NewSub is released for Lantern, and will not be held there again.\n"
    assert (len(index.published_names()), notify(index.stores).sent, index.incidents()) == (8, 1, [])


def test_a_waiting_notice_is_dropped_before_its_matchup_has_left_search_and_ingest_says_so(index, discord, capsys):
    follow(index, "1", "NewSub")
    index.add(WIDGET[:3], days_old=2)
    index.publish()
    [live] = index.add(["NewSub"])
    index.publish(among=[live.id])
    outcome = notify(index.stores)
    assert (len(index.published_names()), outcome.sent, outcome.dropped) == (3, 0, 1)
    ingest._report(index.stores, live.id, "Scanned")
    assert "NewSub keeps repeating, so it is held back" in capsys.readouterr().out


def test_a_video_scanned_late_joins_the_fights_around_it_and_no_others(index):
    others = [f"Player{letter}" for letter in "ABCDEFG"]
    first, middle, last, apart = index.catalog(4)
    index.scan(first, "Friend", "Friend", "Friend", *others, "NewSub", "NewSub")
    index.scan(last, "NewSub", *others[:5], "Friend", *others[5:], "X", "Y", "Z")
    index.scan(apart, "Friend")
    index.publish()
    assert index.incidents() == []
    index.scan(middle, "NewSub")
    index.publish(among=[middle.id])
    assert index.incidents() == [problem(index)]


def test_another_streamers_fight_and_a_corrected_name_stay_and_mending_some_frees_no_others(index):
    vod, theirs = index.add(WIDGET, ["NewSub"])
    store_streamers(index.stores, [Streamer("9", "other", "Other")])
    index.control.execute("update control.vods set streamer_id = '9' where vod_id = %s", [theirs.id])
    moderation.correct_name(index.stores, f"{vod.id}-100", "NewSub")
    moderation.correct_name(index.stores, f"{vod.id}-200", "Kai")
    moderation.set_removed(index.stores, f"{vod.id}-300", True)
    index.publish()
    assert index.published() == {f"{vod.id}-100": "NewSub", f"{vod.id}-200": "Kai", f"{theirs.id}-100": "NewSub"}
    query = "select vod_id, slot from control.vods, unnest(array[100, 400]) as slot where control.is_held"
    assert index.control.execute(f"{query}(vod_id, slot, 'NewSub', 'complete')").fetchall() == [
        {"vod_id": vod.id, "slot": 400}
    ]


@pytest.mark.thorough
def test_the_problem_lasts_while_something_is_held_and_nothing_is_decided(index):
    [vod] = index.add(WIDGET)

    def problems_after(change):
        change()
        index.publish()
        assert "NewSub" not in index.published_names()
        return len(index.incidents())

    assert problems_after(lambda: None) == 1
    assert problems_after(lambda: index.scan(vod, "Kai", "Ada", "Bo", "Cy")) == 0
    assert problems_after(lambda: index.scan(vod, "Kai", "Ada", "Bo", "NewSub")) == 1
    assert problems_after(lambda: moderation.hide_player(index.stores, "NewSub")) == 0
    assert problems_after(lambda: moderation.set_player_hidden(index.stores, "NewSub", False)) == 1
    assert problems_after(lambda: index.run(held, "keep", "NewSub", "--streamer", "lantern")) == 0
    assert [row["decision"] for row in json.loads(index.run(held, "list", "--json"))] == ["kept_out"]
    with pytest.raises(BadInput, match="'Kai' is not held"):
        index.run(held, "release", "Kai")


def test_a_release_outlasts_a_rescan_more_fights_and_a_restore(index, tmp_path):
    [vod] = index.add(WIDGET, days_old=2)
    index.publish()
    back_up(index.stores, tmp_path / "backup.zip")
    holding.decide(index.control, *held_names.listed(index.control), "released")
    restore(index.home, tmp_path / "backup.zip", lambda: None, overwrite=True)
    index.scan(vod, *WIDGET, "NevvSub")
    index.add(WIDGET)
    index.publish(everything=True)
    assert (len(index.published_names()), index.incidents()) == (9, [])


def test_the_rule_and_the_models_take_the_same_names_for_look_alikes(index):
    name = "Mo_0n.5-Iw1"
    assert index.query(f"select name_key('{name}') as key") == [{"key": name_key(name)}]


def test_fights_that_were_lost_still_keep_the_others_apart(index):
    [vod] = index.add([*["Friend"] * 3, *(f"Player{letter}" for letter in "ABCDEFG"), "Friend"])
    [scan] = index.stores.lake.scans.read([vod.id])
    kept = tuple(each if each.name == "Friend" else each.as_place() for each in scan.detections)
    index.stores.lake.scans.replace([replace(scan, detections=kept)])
    assert not holding.hold_repeating_names(index.stores, [vod.id])


def test_unscanned_video_keeps_fights_apart_until_it_is_known_to_hold_none(index):
    first, between, last = index.catalog(3, chunks=2)
    index.scan(first, "Friend", "Friend", chunk=0)
    index.scan(last, "Friend", "Friend", chunk=1)
    for vod, chunk in ((first, 1), (last, 0), (between, 0), (between, 1)):
        assert not holding.hold_repeating_names(index.stores, [first.id, between.id, last.id])
        index.scan(vod, chunk=chunk)
    assert holding.hold_repeating_names(index.stores, [between.id])
