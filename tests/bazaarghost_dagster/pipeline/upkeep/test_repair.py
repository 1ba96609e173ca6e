"""Every way of damaging the lake leaves search as it was, and a repair and a rescan bring everything back."""

import random
import shutil
import zipfile
from pathlib import Path

import polars as pl
import pytest

from bazaarghost_dagster.base.errors import LakeDamaged
from bazaarghost_dagster.cli.backup import restore
from bazaarghost_dagster.cli.repair import repair
from bazaarghost_dagster.orchestration.housekeeping import withdraw_if_stuck
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.upkeep import repair as repairing
from bazaarghost_dagster.pipeline.upkeep.exports import import_export
from bazaarghost_dagster.pipeline.upkeep.pruning import prune
from bazaarghost_dagster.pipeline.upkeep.selection import Rule
from bazaarghost_dagster.stores.control import unpublished
from bazaarghost_dagster.stores.lake import integrity
from bazaarghost_dagster.stores.lake.tables import TABLES
from tests.support.damage import delete, file_of, flip_a_bit, live_files, truncate
from tests.support.indexing import Index, seen
from tests.support.lake import FORMAT_1, reopened, start, waiting_chunks
from tests.support.variants import mostly_thorough

MATCHUPS = [seen(100, "Marr0w", crop=b"\xff\xd8a"), seen(200, "Liftaris", crop=b"\xff\xd8b"), seen(300, "False")]


def again(index):
    """As a new process would find it."""
    return Index(reopened(index.stores), index.twitch)


@pytest.fixture
def playing(index):
    """A published VOD with a correction, a removal and ids that a first scan would no longer give."""
    [vod] = index.add(MATCHUPS)
    moderation.correct_name(index.stores, f"{vod.id}-100", "Marrow")
    moderation.set_removed(index.stores, f"{vod.id}-300", True)
    index.publish()
    return vod


def rescan(index, vod):
    if waiting_chunks(index.control):
        index.scan(vod, *(seen(each.time + 1.5, each.name) for each in MATCHUPS))


def lose_last_commit(index):
    delete(max((index.stores.lake.path / "detections/_delta_log").glob("*.json")))


HARMS = {
    **{
        f"a file of {t.name}": lambda index, t=t: delete(live_files(index, t.name)[0])
        for t in TABLES
        if t.name != "gaps"
    },
    "a log": lambda index: delete(index.stores.lake.path / "availability_checks/_delta_log"),
    "one bit": lambda index: flip_a_bit(live_files(index, "detections")[0]),
    "one bit of a log": lambda i: flip_a_bit(max((i.stores.lake.path / "scans/_delta_log").glob("*.json")), b"2900"),
    "the last commit": lose_last_commit,
    "FORMAT": lambda index: delete(index.stores.lake.path / "FORMAT"),
    "the lake": lambda index: delete(index.stores.lake.path),
}
NEED_A_SCAN = {"a file of detections", "a file of crops", "one bit", "the lake"}


@pytest.mark.parametrize(
    "harm", mostly_thorough(HARMS, "a file of availability_checks", "a file of crops", "the last commit", "the lake")
)
def test_search_keeps_its_rows_and_ids_and_decisions_return(index, playing, harm):
    before, shown = index.published(), index.in_search("select array[title, url, streamer_id] from search.vods")
    HARMS[harm](index)
    with pytest.raises(LakeDamaged, match="bazaarghost repair"):
        again(index).publish(everything=True)
    assert (index.published(), index.incidents()) == (before, ["lake_damaged"])

    assert ("Queued 1 chunk" in again(index).run(repair)) == (harm in NEED_A_SCAN)
    index = again(index)
    index.publish(everything=True)
    assert index.published() == before

    rescan(index, playing)
    index.publish(everything=True)
    assert (index.published(), index.names(), index.incidents()) == (before, ["Liftaris", "Marrow"], [])
    assert index.in_search("select array[title, url, streamer_id] from search.vods") == shown


def test_a_dry_run_says_what_a_repair_does_and_what_only_a_backup_brings_back(index, playing):
    [gone] = index.add(["Vesper"])
    index.lose(gone)
    for path in live_files(index, "detections"):
        truncate(path)

    def files():
        return {path: path.read_bytes() for path in index.stores.lake.path.rglob("*") if path.is_file()}

    before, rehearsed = files(), index.run(repair, "--dry-run")
    assert (files(), waiting_chunks(index.control)) == (before, [])
    said = index.run(repair)
    for text, queued in ((rehearsed, "Would queue 1 chunk"), (said, "Queued 1 chunk")):
        assert queued in text
        assert f"Only a backup can bring back:\n  the matchups of {gone.id}_000000_001800: The video is unav" in text
    assert len(list(index.home.path.glob("set-aside/*/detections/*.parquet"))) == 2
    assert waiting_chunks(index.control) == [f"{playing.id}_000000_001800"]


def test_a_whole_lake_needs_nothing(index, playing):
    assert index.run(repair) == "The lake is whole: nothing to repair.\n"
    assert waiting_chunks(index.control) == []


def test_a_lost_log_brings_back_no_replaced_row(index, playing):
    index.scan(playing, "Newer")
    delete(index.stores.lake.path / "detections/_delta_log")
    index.run(repair)
    assert ([row["name"] for row in index.query("from stg_detections")], waiting_chunks(index.control)) == (
        ["Newer"],
        [],
    )


@pytest.mark.thorough
def test_an_older_copy_of_the_lake_erases_nothing_from_search(index, playing, tmp_path):
    lake = index.stores.lake.path
    shutil.copytree(lake, tmp_path / "older")
    index.add(["Vesper"])
    index.publish()
    delete(lake)
    (tmp_path / "older").rename(lake)
    with pytest.raises(LakeDamaged, match="lacks results of 1 scanned chunk"):
        index.publish(everything=True)
    assert "Queued 1 chunk" in index.run(repair)
    assert index.published_names() == ["Liftaris", "Marrow", "Vesper"]


def test_a_damaged_file_is_never_merged_or_rewritten_under_a_new_checksum(index, playing):
    index.add(["Vesper"])
    flip_a_bit(file_of(index, "detections", playing))
    for act in (index.stores.lake.compact, lambda: index.scan(playing, "Other"), index.names):
        with pytest.raises(LakeDamaged, match="does not match its checksum"):
            act()


def test_any_flipped_bit_in_any_file_in_use_is_found(index, playing):
    for _ in range(10):  # to get checkpoints
        index.stores.lake.checks.append(index.stores.lake.checks.read(None)[:1])
    lake, rng = index.stores.lake, random.Random(1)
    folders = list(map(lake.folder, TABLES))
    logs = [folder.log / twin.stem for folder in folders for twin in folder.twins()]
    assert any(path.suffix == ".parquet" for path in logs)
    for path in [*logs, *(path for folder in folders for path in folder.files())]:
        content = path.read_bytes()
        flipped = bytearray(content)
        flipped[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        path.write_bytes(flipped)
        assert [damage.path for damage in integrity.damaged_files(index.stores)] == [path]
        path.write_bytes(content)


@pytest.mark.thorough
def test_a_killed_repair_is_finished_by_the_next(index, playing):
    before = index.published()
    delete(index.stores.lake.path)
    statement = f"from {repairing.__name__} import repair; repair(stores)"
    assert start(index.home, statement, ("fsync", 30)).wait() == -9
    with pytest.raises(LakeDamaged):
        again(index).publish(everything=True)
    again(index).run(repair)
    rescan(index := again(index), playing)
    index.publish(everything=True)
    assert index.published() == before


def lose_every_check(lake):
    for path in lake.glob("availability_checks/*.parquet"):
        pl.read_parquet(path).clear().write_parquet(path)


RELEASED_HARMS = {
    "a truncated file": lambda lake: truncate(max(lake.glob("scans/*.parquet"), key=lambda path: path.stat().st_size)),
    "a table": lambda lake: delete(lake / "streamers"),
    "the checks": lose_every_check,
}


@pytest.mark.thorough
@pytest.mark.parametrize("harm", mostly_thorough(RELEASED_HARMS, "a truncated file"))
def test_a_damaged_lake_of_the_release_is_repaired_and_upgraded(index, harm):
    index.run(restore, FORMAT_1 / "backup.zip")
    before, lake = index.published(), index.home.path / "lake"
    delete(lake)
    with zipfile.ZipFile(FORMAT_1 / "backup.zip") as backup:
        backup.extractall(index.home.path, [name for name in backup.namelist() if name.startswith("lake/")])
    (lake / "FORMAT").write_text("1\n")
    RELEASED_HARMS[harm](lake)
    with pytest.raises(LakeDamaged):
        again(index).publish(everything=True)
    assert "is whole" not in again(index).run(repair, "--dry-run")
    again(index).run(repair)
    again(index).publish(everything=True)
    assert index.published() == before


def test_a_rescan_with_a_gap_erases_nothing_until_the_operator_removes_it(index, playing):
    before = index.published()
    delete(live_files(index, "detections")[0])
    index.run(repair)
    index.scan(playing, MATCHUPS[0], gap=(150, 1800))
    assert (index.publish().vods_held, index.published()) == (1, before)
    moderation.set_removed(index.stores, f"{playing.id}-200", True)
    assert (index.publish().vods_held, index.published_names()) == (0, ["Marrow"])


def test_an_export_brings_back_what_was_pruned_before_the_lake_was_lost(index, playing):
    index.lose(playing)
    export = prune(index.stores, Rule(keep=0)).export
    delete(index.stores.lake.path)
    assert "bazaarghost import" in index.run(repair)
    assert import_export(again(index).stores, Path(export)).matchups == 3
    assert again(index).names() == ["Liftaris", "Marrow"]


@pytest.mark.thorough
def test_a_database_that_has_forgotten_a_hide_is_told_again(index, playing):
    moderation.set_player_hidden(index.stores, "Liftaris", True)
    index.control.execute("delete from control.hidden_players")
    for name, hidden in (("Marrow", True), ("Marrow", False)):
        moderation.set_player_hidden(index.stores, name, hidden)
    index.publish(everything=True)
    assert index.published_names() == ["Marrow"]


def test_the_daemon_withdraws_a_hide_that_could_not_go_out_at_once(index, playing):
    delete(live_files(index, "detections")[0])
    moderation.set_player_hidden(index.stores, "Liftaris", True)
    withdraw_if_stuck(index.stores)
    assert not any(change.urgent for change in unpublished.changes(index.control))
    assert index.published_names() == ["Marrow"]
