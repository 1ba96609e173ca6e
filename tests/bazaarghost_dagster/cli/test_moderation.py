import json
from dataclasses import replace

import click
import pytest

from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.cli.moderation import correct, hide, remove
from bazaarghost_dagster.cli.reports import reports
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.indexing import calls, index, new_home, seen  # noqa: F401
from tests.support.pipeline import published_matchups

# ruff: noqa: F811


def test_a_correction_or_removal_is_published_at_once_or_kept_for_later(index, calls):
    [vod] = index.add(["Marr0w", "Tavern"])
    index.run(correct, f"{vod.id}-100", " @Marrow")
    index.run(remove, f"{vod.id}-200")
    assert index.published_names() == ["Marrow"]

    calls.fail_before = lambda function: True
    with pytest.raises(TransientError, match="saved, but not published yet"):
        index.run(correct, f"{vod.id}-100", "--undo")
    del calls.fail_before
    index.run(remove, f"{vod.id}-200", "--undo")
    assert index.published_names() == ["Marr0w", "Tavern"]

    for arguments, message in (([f"{vod.id}-1", "x"], "no matchup"), ([f"{vod.id}-100", "two words"], "A name is")):
        with pytest.raises(BadInput, match=message):
            index.run(correct, *arguments)


def test_hiding_a_streamer_removes_every_trace_and_stops_scanning(index):
    index.add(["Marrow"])
    index.publish()
    index.run(hide, "streamer", "https://www.twitch.tv/Lantern")
    assert index.in_search("select id from search.streamers union select name from search.names") == []
    assert scalar(index.control, "select count(*) from control.active_vods") == 0
    index.run(hide, "streamer", "lantern", "--undo")
    assert index.published_names() == ["Marrow"]


def test_reports_are_listed_then_accepted_or_dismissed_once(index):
    [vod] = index.add(["Marr0w"])
    index.publish()
    with open_search_database(index.home, public=True) as search:
        for name in ("Marrow", "Vandal", "Flood1", "Flood2"):
            search.rpc("report_wrong_name", {"id": f"{vod.id}-100", "suggested_name": name})
    good, bad, *_ = json.loads(index.run(reports, "list", "--json"))
    assert (good["name"], good["suggested_name"]) == ("Marr0w", "Marrow")
    index.run(reports, "dismiss", bad["report_id"])
    index.run(reports, "accept", good["report_id"])
    with pytest.raises(BadInput, match="no open report"):
        index.run(reports, "accept", bad["report_id"])
    with pytest.raises(click.UsageError, match="either"):
        index.run(reports, "dismiss")
    with open_search_database(index.home, public=True) as search:
        search.rpc("report_wrong_name", {"id": f"{vod.id}-100", "suggested_name": "StillInTheInbox"})
    assert index.run(reports, "dismiss", "--all") == "Dismissed 3 reports.\n"
    assert index.published_names() == ["Marrow"]


def test_a_result_is_reported_corrected_and_kept_through_a_rescan(index):
    fight = replace(seen(100, "Marrow"), day=8, wins=5, winner="streamer", decided=130.0)
    [vod] = index.add([fight])
    index.publish()

    def shown():
        [row] = published_matchups(index.home, vod.id)
        return row["winner"], row["decided"]

    with open_search_database(index.home, public=True) as search:
        search.rpc("report_wrong_result", {"id": f"{vod.id}-100", "winner": "ghost"})
    assert "streamer won  ghost won" in index.run(reports, "list")
    index.run(reports, "accept", 1)
    index.scan(vod, fight)
    index.publish()
    assert shown() == ("ghost", 130)

    index.run(correct, f"{vod.id}-100", "--winner", "unknown")
    assert shown() == (None, None)
    index.run(correct, f"{vod.id}-100", "--undo")
    assert shown() == ("streamer", 130)
