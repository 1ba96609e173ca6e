"""The SQL tests guard publishing."""

import polars as pl
import pytest

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.cli import moderation as commands
from bazaarghost_dagster.cli.publish import check, publish
from bazaarghost_dagster.pipeline.publishing import modeling, moderation, publisher
from bazaarghost_dagster.stores.control.unpublished import is_publishing_due
from bazaarghost_dagster.stores.lake.models import SqlFile
from bazaarghost_dagster.stores.lake.sql_files import tests as shipped_tests
from bazaarghost_dagster.stores.lake.tables import MATCHUPS
from tests.support.indexing import seen

pytestmark = pytest.mark.parametrize("index", ["direct"], indirect=True)
NO_TYPOS = "select matchup_id from matchups where name = 'Typo'"


@pytest.fixture
def add_test(monkeypatch):
    def add(sql):
        monkeypatch.setattr(modeling, "tests", lambda: (*shipped_tests(), SqlFile("added", "matchups", sql)))

    return add


def test_a_failing_test_holds_back_only_its_vods_and_lets_them_go_once_it_passes(index, add_test):
    add_test(NO_TYPOS)
    held, _ = index.add(["Marrow"], ["Vesper"])
    index.publish()
    index.scan(held, "Marrow", "Typo", "Later")
    index.add(["Quill"])
    assert index.publish().vods_held == 1
    assert (index.published_names(), index.incidents()) == (["Marrow", "Quill", "Vesper"], ["test_failed:added"])
    assert not is_publishing_due(index.control, delay_seconds=0)

    index.add(["Other"])
    index.publish()
    assert index.incidents() == ["test_failed:added"]
    moderation.correct_name(index.stores, f"{held.id}-200", "Mended")
    index.publish()
    assert ({"Mended", "Later"} <= set(index.published_names()), index.incidents()) == (True, [])
    assert "Mended" in pl.read_delta(str(index.home.path / "lake" / "matchups"))["name"]


def test_hides_removals_and_lost_videos_leave_search_whatever_is_held(index, add_test):
    vod, lost = index.add(["Marrow", "Vesper", "Quill"], ["Lost"])
    index.publish()
    index.scan(vod, "Renamed", "Vesper", "Quill", "New")
    add_test("select 1 as always")
    index.publish(everything=True)

    index.run(commands.hide, "player", "Marrow")
    index.run(commands.remove, f"{vod.id}-200")
    index.lose(lost)
    index.publish()
    assert index.published() == {f"{vod.id}-300": "Quill"}
    with pytest.raises(PermanentError, match="saved, but not published yet"):
        index.run(commands.correct, f"{vod.id}-300", "Quillon")


def test_a_repeating_name_leaves_search_whatever_is_held(index, add_test):
    [vod] = index.add(["NewSub", "NewSub", "Quill", "NewSub"])
    index.publish()
    index.scan(vod, "NewSub", "NewSub", "Quill", "NewSub", "NewSub", "Typo")
    add_test(NO_TYPOS)
    index.publish()
    assert index.published_names() == ["Quill"]


def test_nothing_is_published_before_it_is_tested(index):
    index.add(["Marrow"])
    publisher.publish(index.stores, everything=True)
    assert (index.published_names(), is_publishing_due(index.control, delay_seconds=0)) == ([], True)


@pytest.mark.thorough
@pytest.mark.parametrize("sql", [NO_TYPOS, "select no_such_column from matchups"], ids=["failing", "broken"])
def test_the_commands_fail_with_the_test(index, add_test, sql):
    index.add(["Typo"])
    assert "FAILED" not in index.run(check)
    add_test(sql)
    with pytest.raises(PermanentError, match="1 test failed: added"):
        index.run(check)
    with pytest.raises(PermanentError, match="The test added fails"):
        index.run(publish, "--rebuild")
    assert (index.published_names(), index.incidents()) == ([], ["test_failed:added"])


def test_a_scan_that_lands_during_a_publication_waits_for_its_tests(index, calls):
    [vod] = index.add(["Marrow"])

    def scan_meanwhile(function):
        if function == "published_vods" and len(calls.to(function)) == 1:
            index.scan(vod, seen(100, "Twice"), seen(101, "Twice"))

    calls.fail_after = scan_meanwhile
    assert index.publish().vods_untested == 1
    assert (index.publish().vods_held, index.published()) == (1, {})


def test_the_publisher_reads_the_written_table(index):
    [vod] = index.add(["Marrow"])
    modeling.build_models(index.stores)
    folder = index.stores.lake.folder(MATCHUPS)
    folder.replace([row | {"name": "AsWritten"} for row in folder.read([vod.id]).to_dicts()], [vod.id])
    publisher.publish(index.stores)
    assert index.published_names() == ["AsWritten"]
