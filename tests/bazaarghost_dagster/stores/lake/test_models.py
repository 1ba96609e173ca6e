from dataclasses import replace
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from bazaarghost_dagster.base.records import LOST, PRUNED, AvailabilityCheck, Segments, Span, Streamer, Vod
from bazaarghost_dagster.stores.control import decisions, streamers, vods
from bazaarghost_dagster.stores.lake import sql_files
from bazaarghost_dagster.stores.lake.models import SqlFile, describe, materialize_matchups, run_test
from bazaarghost_dagster.stores.lake.standing import standings
from bazaarghost_dagster.stores.lake.tables import MATCHUPS
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from sfot.records import Gap
from tests.support.lake import THEN, add_playing_vod, detection, in_notebook, query, scan

# An id with the separators of a matchup's id and of a chunk's key in it.
BAD = "yt-a_1_2-3"
BREAKAGES = {
    "matchups_are_seconds_apart": lambda stores: stores.lake.scans.replace([scan(BAD, "Twin", detection(102, "Twin"))]),
    "matchups_belong_to_a_cataloged_video": lambda stores: stores.lake.scans.replace([scan(f"{BAD}0", "Lost")]),
    "searchable_matchups_link_to_the_web": lambda stores: add_playing_vod(stores, BAD, source="/home/me/video.mp4"),
    "detections_begin_inside_their_chunk": lambda stores: stores.lake.scans.replace(
        [scan(BAD, detection(1900, "Late"))]
    ),
    "names_agree_with_their_state": lambda stores: stores.lake.scans.replace(
        [scan(BAD, detection(5, "Shy", state="masked"))]
    ),
    "results_follow_the_rules_of_the_game": lambda stores: stores.lake.scans.replace(
        [scan(BAD, detection(5, "Kai", day=2, wins=2))]
    ),
    "no_second_is_scanned_twice": lambda stores: stores.lake.scans.replace([scan(BAD, start=900, end=2700)]),
    "no_public_chunk_is_lost": lambda stores: stores.lake.scans.replace(
        [scan(BAD, detection(5, None, state=PRUNED), gaps=[Gap(start=0, end=1800, reason=LOST)])]
    ),
    "segments_do_not_overlap": lambda stores: vods.note_lookup(
        stores.control, Segments(BAD, "confirmed", spans=(Span(0, 9), Span(5, 20))), "sure"
    ),
}


def failures(stores):
    with open_warehouse(stores) as session:
        outcomes = [run_test(session, test) for test in sql_files.tests()]
    return {outcome.name: outcome.vod_ids for outcome in outcomes if outcome.offending_rows}


@pytest.mark.parametrize("name", [test.name for test in sql_files.tests()])
def test_every_sql_test_can_fail_and_names_the_video_at_fault(bare_stores, name):
    for vod_id in ("1", BAD):
        add_playing_vod(bare_stores, vod_id)
    bare_stores.lake.scans.replace([scan("1", "Marrow"), scan(BAD, "Vesper")])
    BREAKAGES[name](bare_stores)
    assert failures(bare_stores) == {name: {f"{BAD}0" if "cataloged" in name else BAD}}


def test_no_sql_test_fails_on_what_the_pipeline_can_write(released_stores):
    lake = released_stores.lake
    add_playing_vod(released_stores, "1", source="HTTP://127.0.0.1:8000/master.m3u8")
    vods.register(released_stores.control, [Vod("file-1", "file", None, "/home/me/video.mp4", None, THEN, 60, False)])
    vods.note_lookup(released_stores.control, Segments("1", "confirmed", spans=(Span(0, 9), Span(9, 3600))), "sure")
    after_a_cut = [detection(10, "Marrow"), detection(12, "Vesper"), detection(14, "Vesper", rank="gold")]
    pruned, rounded_up = detection(50, None, state=PRUNED), detection(1800, "Edge", slot=1799)
    claimed_by_both = scan("1", detection(1801, "Edge", slot=1799), start=1800, end=3600)
    lake.scans.replace([scan("1", *after_a_cut, pruned, rounded_up), claimed_by_both, scan("file-1", "Quill")])
    assert failures(released_stores) == {}


def test_a_test_that_names_no_video_or_cannot_run_has_failed_for_all(bare_stores):
    with open_warehouse(bare_stores) as session:
        nameless, unknown, broken, passing = (
            run_test(session, SqlFile("claim", "matchups", text))
            for text in ("-- Note.\nfrom range(7); -- end", "select null as vod_id", "from nowhere", "from matchups")
        )
    assert (nameless.offending_rows, len(nameless.examples), nameless.vod_ids, unknown.vod_ids) == (7, 5, None, None)
    assert (broken.offending_rows, broken.vod_ids, passing.offending_rows) == (1, None, 0)
    assert "nowhere does not exist" in broken.summary


def test_matchups_on_disk_follow_scans_and_corrections_of_the_videos_named(bare_stores):
    stores, lake = bare_stores, bare_stores.lake
    assert in_notebook(stores.home) == {}
    add_playing_vod(stores, "1")
    lake.scans.replace([scan("1", "Marr0w", "Tavern"), scan("2", detection(5, "_x", flags=("unusual_start",)))])
    assert materialize_matchups(stores, None) == 3
    assert pl.read_delta(lake.path / "matchups").filter(vod_id="2")["flags"].to_list() == [["unusual_start"]]
    files = set(lake.folder(MATCHUPS).files())
    assert (materialize_matchups(stores, None), set(lake.folder(MATCHUPS).files())) == (3, files)

    decisions.decide(stores.control, "1", 100, "name", "Marrow")
    decisions.decide(stores.control, "1", 200, "removed", True)
    lake.scans.replace([scan("2")])
    assert materialize_matchups(stores, ["1"]) == 1
    assert in_notebook(stores.home) == {"1-100": "Marrow", "2-5": "_x"}
    materialize_matchups(stores, None)
    assert in_notebook(stores.home) == {"1-100": "Marrow"}


def test_a_column_added_to_the_model_reaches_the_table(bare_stores, monkeypatch):
    bare_stores.lake.scans.replace([scan("1", "Marrow"), scan("2", "Vesper")])
    materialize_matchups(bare_stores, None)
    models = sql_files.models_by_name()
    wider = replace(models["matchups"], sql=f"select *, 7 as level from ({models['matchups'].sql})")
    monkeypatch.setitem(models, "matchups", wider)
    materialize_matchups(bare_stores, ["2"])
    assert pl.read_delta(bare_stores.lake.path / "matchups").sort("vod_id")["level"].to_list() == [None, 7]
    with open_warehouse(bare_stores) as session:
        rows, columns = describe(session, wider)
    assert (rows, columns[-1]) == (2, ("level", "INTEGER"))


def test_a_video_is_archived_from_its_first_definite_loss_and_its_standing_agrees_with_the_model(bare_stores):
    lake, states = bare_stores.lake, ["unavailable", "available", "unknown", "unavailable", "unavailable", "unknown"]
    streamers.register(bare_stores.control, [Streamer("7", "lantern", "Lantern", retention_days=14)])
    vods.register(
        bare_stores.control,
        [Vod(vod_id, "twitch", "7", "https://x", None, THEN, 60, True) for vod_id in ("1", "unchecked")],
    )
    lake.checks.append(
        AvailabilityCheck("1", datetime(2026, 3, day, tzinfo=UTC), state, str(day))
        for day, state in enumerate(states, start=1)
    )
    [gone] = standings(bare_stores, ["1"])
    assert (gone.availability, gone.last_check_failed, gone.expires_at) == ("unavailable", True, THEN + timedelta(14))
    assert (gone.confirmed_at.day, gone.unavailable_since.day, gone.checked_at.day) == (2, 4, 6)
    modeled = query(bare_stores, f"select {', '.join(vars(gone))} from vod_status order by vod_id")
    assert [vars(each) for each in standings(bare_stores, None)] == modeled


def test_names_have_the_same_key_as_in_the_search_database(index):
    keys = "select {}name_key(name) as key from (values ('Mo_0n.5-Iw1'), ('WARM l'), ('x')) as names (name)"
    assert [row["key"] for row in index.query(keys.format(""))] == index.in_search(keys.format("search."))
