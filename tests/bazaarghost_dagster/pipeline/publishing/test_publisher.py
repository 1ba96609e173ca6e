from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.base.errors import PermanentError, TransientError
from bazaarghost_dagster.base.records import AvailabilityCheck
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.publishing import moderation, publisher, wrong_readings
from bazaarghost_dagster.pipeline.publishing.publisher import Publication
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.stores.control import check_requests, unpublished
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support import supabase
from tests.support.indexing import seen


def sent_vods(calls):
    return [[vod["id"] for vod in call["batch"]["vods"]] for call in calls.to("publish_vods")]


def test_only_what_changed_is_sent_and_sending_again_changes_nothing(index, calls):
    first, second = index.add(["Marrow", None], ["Vesper"], chunks=2, title="a\0b")
    assert index.publish() == Publication(vods_written=2, matchups_written=3)
    with open_search_database(index.home, public=True) as search:
        [row] = search.rpc("search_matchups", {"query": "Marrow"})
    assert (row["id"], row["title"]) == (f"{first.id}-100", "ab")
    assert row["url"].endswith(f"/videos/{first.id}?t=0h1m40s")

    calls.clear()
    index.scan(second, "Quill", chunk=1)
    index.publish()
    assert sent_vods(calls) == [[second.id]]
    assert index.publish(everything=True) == Publication()
    assert index.published_names() == ["Marrow", "Quill", "Vesper"]
    assert unpublished.changes(index.control) == []


def test_routine_checks_send_nothing_until_the_published_date_would_go_stale(index, calls):
    [vod] = index.add(["Marrow"])
    index.publish()
    calls.clear()
    sweep(index.stores, "all")
    index.publish()
    assert sent_vods(calls) == []

    later = datetime.now(UTC) + timedelta(days=6)
    index.stores.lake.checks.append([AvailabilityCheck(vod.id, later, "available", "")])
    index.publish(everything=True)
    assert index.in_search("select checked_at from search.vods") == [later]


def test_batches_hold_whole_vods_and_an_outage_between_them_loses_nothing(index, calls, monkeypatch):
    monkeypatch.setattr(publisher, "ROWS_PER_CALL", 8)
    monkeypatch.setattr(publisher, "VODS_PER_PASS", 4)
    vods = index.add(*([f"name{vod}{letter}" for letter in "abc"] for vod in range(6)))
    calls.fail_after = lambda function: function == "publish_vods"
    with pytest.raises(TransientError):
        index.publish()
    assert index.in_search("select count(*) from search.matchups group by vod_ref") == [3, 3]
    assert index.incidents() == ["publishing_failed"]

    index.scan(vods[0], "Rescanned", "name0b")
    index.lose(vods[1])
    del calls.fail_after
    assert index.publish().mismatched == []
    assert index.published_names() == index.names("searchable_matchups")
    assert len(index.published()) == 2 + 4 * 3
    assert max(map(len, sent_vods(calls))) == 2
    assert index.incidents() == []


def test_a_change_made_while_publishing_waits_for_the_next_run(index, calls):
    [vod] = index.add(["Marrow"])
    calls.fail_before = lambda function: function == "publish_vods" and index.scan(vod, "Later")
    index.publish()
    del calls.fail_before
    assert index.published_names() == ["Marrow"]
    index.publish()
    assert index.published_names() == ["Later"]


def test_a_vod_that_the_database_refuses_is_taken_whole_or_not_at_all_and_blocks_no_other(index):
    good, bad, _ = index.add(["Marrow"], ["Vesper"], ["Quill"])
    index.scan(bad, "Vesper", replace(seen(200, "Odd"), rank="unheard_of"))
    assert index.publish().mismatched == [bad.id]
    assert index.published_names() == ["Marrow", "Quill"]
    index.scan(good, "Later")
    index.publish()
    assert index.incidents() == [f"publishing_failed:{bad.id}"]
    index.scan(bad, "Vesper")
    index.publish()
    assert index.incidents() == []


def test_a_lost_video_leaves_search_and_comes_back_with_the_same_ids(index):
    gone, _ = index.add(["Marrow"], ["Vesper"])
    index.publish()
    before = index.published()
    index.lose(gone)
    assert index.publish().vods_removed == 1
    assert (index.published_names(), index.names("archived_matchups")) == (["Vesper"], ["Marrow"])
    index.regain(gone)
    index.publish()
    assert index.published() == before


def test_decisions_survive_a_rescan_and_a_rebuild(index):
    [vod] = index.add(["Marr0w", "Tavern", "Shy", "Quill"])
    moderation.correct_name(index.stores, f"{vod.id}-100", "Marrow")
    moderation.set_removed(index.stores, f"{vod.id}-200", True)
    moderation.set_player_hidden(index.stores, "shy", True)
    index.scan(vod, seen(98.5, "Marrovv"), seen(202, "Tavern"), seen(301, "Shy"), seen(400, "Quill"))
    index.publish()
    expected = {f"{vod.id}-100": "Marrow", f"{vod.id}-400": "Quill"}
    assert index.published() == expected
    index.erase_search()
    assert index.publish() == Publication()
    index.publish(everything=True)
    assert index.published() == expected


def test_a_full_comparison_mends_missing_rows_and_removes_strays(index, monkeypatch):
    monkeypatch.setattr("bazaarghost_dagster.stores.search.published.PAGE", 2)
    index.add(["Marrow", "Vesper"], ["Quill"])
    index.publish()
    with open_search_database(index.home) as search:
        supabase.publish(search, supabase.vod("999999999999", "Stray"))
    index.in_search("delete from search.matchups where slot = 200 returning slot")
    assert index.publish(everything=True) == Publication(vods_written=1, matchups_written=2, vods_removed=1)
    assert index.published_names() == ["Marrow", "Quill", "Vesper"]


def test_another_homes_search_database_is_not_erased(index):
    index.add(["Marrow"])
    with open_search_database(index.home) as search:
        supabase.publish(search, *(supabase.vod(str(number), "Theirs") for number in range(12)))
    with pytest.raises(PermanentError, match="knows only 0 of the 12 VODs"):
        index.publish(everything=True)
    assert len(index.published()) == 12


def test_an_unconfirmed_video_is_shown_only_by_a_setting_and_a_file_never(index):
    unconfirmed, local = index.catalog(2)
    index.control.execute("update control.vods set platform = 'file' where vod_id = %s", [local.id])
    index.scan(unconfirmed, "Marrow")
    index.scan(local, "Vesper")
    index.publish()
    assert index.published() == {}
    index.home.values["BAZAARGHOST_SHOW_UNCONFIRMED"] = "true"
    index.publish(everything=True)
    assert (index.published_names(), index.in_search("select confirmed from search.vods")) == (["Marrow"], [False])


def test_visitors_reports_only_prompt_a_check_or_await_the_operator(index):
    [vod] = index.add(["Marr0w"])
    index.publish()
    with open_search_database(index.home, public=True) as search:
        search.rpc("report_wrong_name", {"id": f"{vod.id}-100", "suggested_name": "Marrow"})
        search.rpc("report_stale_video", {"vod_id": vod.id})
        assert drain_reports(index.stores) == 2
        assert sweep(index.stores, "requested").checked == 1
        search.rpc("report_stale_video", {"vod_id": vod.id})
        assert drain_reports(index.stores) == 1
    assert check_requests.waiting(index.control) == {}
    assert index.names("searchable_matchups") == ["Marr0w"]
    [report] = wrong_readings.open_reports(index.stores)
    wrong_readings.accept_report(index.stores, report["report_id"])
    index.publish()
    assert index.published_names() == ["Marrow"]
