import csv
import json
from pathlib import Path

import dagster as dg
import pytest

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.cli.prune import prune as prune_command
from bazaarghost_dagster.orchestration.events import report_actions
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.upkeep import archive, ndjson
from bazaarghost_dagster.pipeline.upkeep.pruning import Pruning, prune, prune_past_cap
from bazaarghost_dagster.pipeline.upkeep.selection import Rule
from bazaarghost_dagster.stores.control import waiting_work
from tests.support.indexing import seen
from tests.support.lake import in_notebook, values_on_disk, waiting_chunks

EVERYTHING = Rule(keep=0)


def test_the_command_counts_exports_purges_frees_the_space_and_keeps_its_figures(index):
    _, good, poor = index.add(["Playing"], ["Marrow"], [seen(100, "Blur", crop=b"picture"), None])
    index.lose(good, poor)
    index.publish()
    assert "Blur" in in_notebook(index.home).values()
    assert index.run(prune_command) == "Nothing is due to be pruned. The archive holds 3 matchups of 2 videos.\n"
    arguments = ["--keep", 2, "--by", "value"]
    planned = index.run(prune_command, *arguments, "--dry-run")
    assert planned == "Would export and purge 2 matchups of 1 video, leaving 1 matchup of 1 video in the archive.\n"
    assert not (index.home.path / "exports").exists()

    outcome = json.loads(index.run(prune_command, *arguments, "--json"))
    lines = [json.loads(line) for line in Path(outcome["export"]).read_text().splitlines()]
    assert [(line["vod_id"], line.get("name")) for line in lines] == [(poor.id, name) for name in (None, "Blur", None)]
    assert (index.names(), index.query("from stg_crops")) == (["Marrow", "Playing"], [])
    assert [word in values_on_disk(index.home) for word in ("Blur", "picture", "Marrow")] == [False, False, True]
    with open_instance(index.home) as instance:
        report_actions(index.control, instance)
        assert instance.get_materialized_partitions(dg.AssetKey("detections")) == {f"{poor.id}_000000_001800"}
    [kept] = json.loads(index.run(prune_command, "--history", "--json"))
    figures = {"videos": 1, "matchups": 2, "videos_left": 1, "matchups_left": 1, "export": outcome["export"]}
    assert kept.items() >= figures.items()
    assert outcome.items() >= figures.items()


def test_the_soft_cap_acts_only_once_it_is_passed_and_takes_the_oldest(index):
    first, second = index.add(["Marrow"], ["Vesper"])
    index.lose(second)
    index.lose(first)
    index.home.values["BAZAARGHOST_ARCHIVE_CAP"] = "2"
    assert prune_past_cap(index.stores) == Pruning(0, 0, 2, 2)
    index.lose(*index.add(["Quill"]))
    assert prune_past_cap(index.stores).videos == 2
    purged = waiting_work.take_event(index.control).details["chunk_keys"]
    assert purged == [f"{vod.id}_000000_001800" for vod in (first, second)]
    assert index.names() == ["Quill"]


def test_csv_holds_no_formula(index, tmp_path):
    index.lose(*index.add(["-2+3", "@me", "＝1", "plain"], title=' =HYPERLINK("x"),\r\nsecond line'))  # noqa: RUF001
    export = Path(prune(index.stores, EVERYTHING, kind="csv", folder=tmp_path / "new" / "folder").export)
    with export.open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["name"] for row in rows] == ["'-2+3", "'@me", "'＝1", "plain"]  # noqa: RUF001
    assert rows[0]["title"] == '\' =HYPERLINK("x"),\r\nsecond line'
    assert (rows[0]["flags"], index.names()) == ("", [])


def test_an_export_that_reads_back_differently_purges_nothing(index, monkeypatch):
    index.lose(*index.add(["Marrow"], ["Vesper"]))
    write = ndjson.write
    for damage in (lambda lines: lines[:2], lambda lines: [line.replace("Marrow", "Narrow") for line in lines]):
        monkeypatch.setattr(ndjson, "write", lambda path, lines, damage=damage: write(path, damage(list(lines))))
        with pytest.raises(PermanentError, match="failed verification"):
            prune(index.stores, EVERYTHING)
    assert (index.names(), list((index.home.path / "exports").iterdir())) == (["Marrow", "Vesper"], [])


def test_a_video_that_returns_or_is_rescanned_after_the_export_is_not_purged(index, monkeypatch):
    returning, rescanned, gone = index.add(["Marrow"], ["Vesper"], ["Quill"])
    index.lose(returning, rescanned, gone)
    purge = archive.purge

    def overtaken(*arguments):
        index.regain(returning)
        index.scan(rescanned, "Unexported")
        return purge(*arguments)

    monkeypatch.setattr(archive, "purge", overtaken)
    assert prune(index.stores, EVERYTHING).videos == 1
    assert index.names() == ["Marrow", "Unexported"]


def test_a_purged_video_that_returns_is_rescanned_with_its_ids_and_corrections(index):
    [vod] = index.add(["Marr0w", "Tavern", "Quill"], chunks=2)
    index.scan(vod, chunk=1)
    moderation.correct_name(index.stores, f"{vod.id}-100", "Marrow")
    moderation.set_removed(index.stores, f"{vod.id}-200", True)
    index.lose(vod)
    prune(index.stores, EVERYTHING)
    assert waiting_chunks(index.control) == []
    index.regain(vod)
    assert waiting_chunks(index.control) == [f"{vod.id}_000000_001800"]

    index.scan(vod, seen(98.5, "Marr0w"), seen(201.5, "Tavern"), gap=(290, 310))
    assert index.query("select gap_seconds from stg_scans where start_second = 0") == [{"gap_seconds": 20}]
    index.scan(vod, seen(98.5, "Marr0w"), seen(201.5, "Tavern"), seen(302, "Quill"))
    index.publish()
    assert index.published() == {f"{vod.id}-100": "Marrow", f"{vod.id}-300": "Quill"}
