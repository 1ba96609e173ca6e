"""The catalogue through its command, its console page and its job."""

import json

from bazaarghost_dagster.cli.running import open_jobs
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.platforms import howbazaar
from bazaarghost_dagster.stores import cards
from bazaarghost_dagster.stores.control import waiting_work
from sfot.cards.records import BoardCard
from tests.support.cards import item, write_catalogue
from tests.support.catalogue import put_catalogue
from tests.support.ops import add_chunks, add_streamer, open_console
from tests.support.pipeline import attempt, command, seen


def test_an_operator_adds_lists_and_removes_a_folder(stores, tmp_path):
    home, mine = stores.home, write_catalogue(tmp_path / "my cards", [item("Oar"), item("Cog")])
    (mine / "images/items/cog.png").unlink()
    assert "no source of cards yet" in command(home, "cards", "update", status=2).stderr
    added = command(home, "cards", "update", mine, tmp_path / "typo", status=2)
    assert f"{mine}: 1 card, 1 skipped." in added.stdout
    assert "Cog has no picture" in added.stderr
    assert "typo/items.json" in added.stderr.splitlines()[-1]
    assert [each["address"] for each in json.loads(command(home, "cards", "list", "--json").stdout)] == [str(mine)]
    assert "New scans read no boards" in command(home, "cards", "remove", mine).stdout


def test_the_weekly_job_updates_only_what_was_asked_for(stores):
    with open_jobs(stores.home) as pipeline:
        assert "skipped" in pipeline.run(jobs.CARDS)["cards"]
        put_catalogue(stores.home, [item("Oar"), item("Cog")])
        (stores.home.path / "drawn/0/items.json").write_text(json.dumps({"data": [item("Cog")]}))
        made = pipeline.run(jobs.CARDS)["cards"]
    assert (made["dagster/row_count"], made["has_changed"], made["sources_not_updated"]) == (1, True, [])


def test_the_console_shows_the_sources_and_the_unknown_share(stores):
    with open_console(stores.home) as console:
        assert "Scans read no boards until" in console.words("/cards")
        put_catalogue(stores.home, [item("Oar")])
        [key] = add_chunks(stores.control, add_streamer(stores.control))
        oar, unknown = BoardCard(0, 1, "oar", "Oar"), BoardCard(1, 1)
        attempt(stores, key, seen(9, "Kai", board=(oar, unknown), streamer_board=(oar, oar)), seen(300, "Ada"))
        page = console.words("/cards")
        assert "25.0% 1 of 4 cards were seen but not named" in page
        assert "read in 1 of their 2 fights" in page
        assert "drawn/0 1 card, updated" in page

        console.press("add_how_bazaar")
        assert f"{howbazaar.ADDRESS} Not read yet" in console.words("/cards")
        assert [work.subject for work in waiting_work.due(stores.control, "job")] == [jobs.CARDS]
        assert "New scans use 1 card" in console.press("remove_cards", source=howbazaar.ADDRESS)
    assert len(cards.sources(stores.home)) == 1
