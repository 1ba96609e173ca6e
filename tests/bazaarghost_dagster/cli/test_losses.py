"""Lost stores, damaged files, a wrong home, a full disk and kills, through the real commands."""

import json
import re
import shutil
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from bazaarghost_dagster.base import worker
from bazaarghost_dagster.base.errors import BadInput, LakeDamaged
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.backlog import retry
from bazaarghost_dagster.cli.backup import backup, restore
from bazaarghost_dagster.cli.doctor_checks.lake import lake_finding
from bazaarghost_dagster.cli.importing import import_
from bazaarghost_dagster.cli.ingest import ingest
from bazaarghost_dagster.cli.moderation import correct, hide, remove
from bazaarghost_dagster.cli.prune import prune
from bazaarghost_dagster.cli.publish import publish
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.lake import tables
from bazaarghost_dagster.stores.partners import mark_lake
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from tests.support.damage import delete, flip_a_bit, live_files, truncate
from tests.support.indexing import seen
from tests.support.lake import FORMAT_1, start
from tests.support.pipeline import BAZAARGHOST, command, search_json
from tests.support.twitch import SCENES

NAME, OTHER = (scene.name for scene in SCENES[:2])


def refusal(home, *arguments, status=3):
    (line,) = command(home, *arguments, status=status).stderr.splitlines()
    return line


def in_process(home, program, *arguments):
    """Spares the import of Dagster, where the exit status is not the point."""
    CliRunner().invoke(program, list(map(str, arguments)), obj=home, catch_exceptions=False, standalone_mode=False)


@pytest.fixture
def vod(twitch, vod_folder):
    return twitch.add_vod(twitch.add_channel("streamer"), vod_folder)


@pytest.fixture
def private(tmp_path, twitch):
    home = Home(tmp_path / "private", twitch.environment())
    yield home
    Cluster(home).stop()


@pytest.mark.thorough
def test_a_lost_database_is_refused_and_restored_with_whoever_was_hidden_since(private, vod, tmp_path):
    in_process(private, ingest, vod.url)
    in_process(private, backup, tmp_path / "backup.zip")
    in_process(private, hide, "player", NAME)
    command(private, "down")
    delete(private.path / "postgres")

    for arguments in (("ingest", vod.url), ("streamers", "vet", "anyone"), ("backfill",), ("search", NAME)):
        assert "bazaarghost restore" in refusal(private, *arguments)
    assert not (private.path / "postgres").exists()

    command(private, "restore", tmp_path / "backup.zip")
    assert (search_json(private, NAME), len(search_json(private, OTHER))) == ([], 1)


def test_a_lake_refuses_an_emptied_database_and_another_homes(index, other, new_database):
    index.add(["Marrow"])
    other.add(["Vesper"])
    other.control.execute("update control.facts set value = '\"another\"' where key = 'home_id'")
    for url, words in (
        (new_database(), "has lost its database"),
        (other.home.values["BAZAARGHOST_DATABASE_URL"], "another"),
    ):
        assert words in refusal(Home(index.home.path, {"BAZAARGHOST_DATABASE_URL": url}), "search", "Marrow")


@pytest.mark.thorough
def test_after_the_loss_of_a_file_and_of_the_lake_search_keeps_its_rows_and_a_repair_mends_it(index, vod):
    home = index.home
    index.run(ingest, vod.url)
    index.run(correct, min(index.published()), "Corrected")
    before = index.published()
    for lost in (live_files(index, "detections")[0], home.path / "lake"):
        delete(lost)
        with pytest.raises(LakeDamaged, match=re.escape(str(lost))):
            index.run(publish, "--rebuild")
        assert (index.published(), "lake_damaged" in index.incidents()) == (before, True)
        assert "Queued 1 chunk" in command(home, "repair").stdout
        index.run(retry)
        assert (index.published(), index.incidents()) == (before, [])
        assert index.names() == sorted(before.values())


def test_a_damaged_file_is_named_and_gets_into_no_backup(index, tmp_path):
    index.add(["Liftaris"])
    index.publish()
    [path] = live_files(index, "detections")
    flip_a_bit(path, b"Liftaris")
    assert path.name in refusal(index.home, "backup", tmp_path / "backup.zip")
    with pytest.raises(LakeDamaged, match=path.name):
        index.run(publish, "--rebuild")
    assert path.name in lake_finding(index.home).found
    assert (index.published_names(), list(tmp_path.glob("*.zip"))) == (["Liftaris"], [])


def test_a_backup_that_holds_a_truncated_or_no_file_replaces_nothing(index, tmp_path):
    index.add(["Marrow"])
    index.run(backup, tmp_path / "whole.zip")
    for source, table in ((tmp_path / "whole.zip", "detections"), (FORMAT_1 / "backup.zip", "scans")):
        with zipfile.ZipFile(source) as whole, zipfile.ZipFile(tmp_path / "bad.zip", "w") as bad:
            victim = max(
                name for name in whole.namelist() if name.startswith(f"lake/{table}/") and name.count("/") == 2
            )
            for name in whole.namelist():
                bad.writestr(name, whole.read(name)[: -40 if name == victim else None])
        for flag in ("--check", "--overwrite"):
            with pytest.raises(BadInput, match=victim):
                index.run(restore, tmp_path / "bad.zip", flag)

    with zipfile.ZipFile(FORMAT_1 / "backup.zip") as whole, zipfile.ZipFile(tmp_path / "bad.zip", "w") as bad:
        manifest = json.loads(whole.read("manifest.json"))
        lost = [name for name in manifest["lake_files"] if name.startswith("scans/") and Path(name).stem.strip("0")]
        manifest["lake_files"] = [name for name in manifest["lake_files"] if name not in lost]
        bad.writestr("manifest.json", json.dumps(manifest))
        for name in set(whole.namelist()) - {"manifest.json"}:
            bad.writestr(name, whole.read(name))
    with pytest.raises(BadInput, match="damaged"):
        index.run(restore, tmp_path / "bad.zip", "--overwrite")
    assert index.names() == ["Marrow"]


@pytest.mark.parametrize("harm", ["a truncated file", "an unmounted disk"])
def test_hides_and_removals_leave_search_whatever_state_the_lake_is_in(index, harm):
    first, _ = index.add(["Shy", "Marrow", "False"], [seen(100, "5hy", confidence=0.7), "Vesper"])
    index.publish()
    if harm == "a truncated file":
        truncate(live_files(index, "detections")[0])
    else:
        delete(index.home.path / "lake")
        (index.home.path / "lake").symlink_to(index.home.path / "unmounted")

    assert "bazaarghost repair" in command(index.home, "hide", "player", "Shy").stderr
    index.run(remove, f"{first.id}-300")
    assert index.published_names() == ["Marrow", "Vesper"]
    assert {(row["title"], row["streamer"]) for row in search_json(index.home, "Vesper")} == {
        ("Ranked runs", "Lantern")
    }
    with pytest.raises(LakeDamaged, match="saved, but not published"):
        index.run(correct, f"{first.id}-200", "Morrow")
    index.run(hide, "streamer", "lantern")
    assert index.published() == {}


@pytest.mark.parametrize("table", [tables.SCANS, tables.DETECTIONS], ids=lambda table: table.name)
def test_a_hide_reaches_a_fight_that_a_lake_of_whole_files_has_lost(index, table):
    _, lost = index.add(["Marrow"], ["Shy", "Vesper"])
    index.publish()
    index.stores.lake.folder(table).replace([], [lost.id])
    assert "cannot be counted" in index.run(hide, "player", "Shy")
    assert index.published_names() == ["Marrow", "Vesper"]


def test_a_hide_reaches_a_chunk_that_an_older_lake_lacks_though_it_has_as_many_fights(index):
    [vod] = index.add(["Marrow", "Tavern"], chunks=2)
    folders = [index.stores.lake.folder(table) for table in (tables.SCANS, tables.DETECTIONS)]
    older = [folder.read(None) for folder in folders]
    index.scan(vod, "Marrow")
    index.scan(vod, "Shy", chunk=1)
    index.publish()
    for folder, rows in zip(folders, older, strict=True):
        folder.replace(rows, [vod.id])
    index.run(hide, "player", "Shy")
    assert index.published_names() == ["Marrow"]


def test_a_backup_of_the_wrong_home_overwrites_nothing(index, other, private, tmp_path):
    index.add(["Marrow"])
    nightly = tmp_path / "nightly.zip"
    index.run(backup, nightly)
    good = nightly.read_bytes()
    assert "nothing to back up" in refusal(private, "backup", nightly, "--overwrite", status=2)
    other.names()  # which makes its lake
    assert "another home" in refusal(other.home, "backup", nightly, "--overwrite", status=2)
    other.add(["Vesper"])
    other.control.execute("update control.facts set value = '\"another\"' where key = 'home_id'")
    mark_lake(other.home, "another")
    assert "another home" in refusal(other.home, "backup", nightly, "--overwrite", status=2)
    released = shutil.copy(FORMAT_1 / "backup.zip", tmp_path / "released.zip")
    assert "another home" in refusal(other.home, "backup", released, "--overwrite", status=2)
    assert (nightly.read_bytes(), private.path.exists()) == (good, False)


def test_reading_a_home_with_nothing_in_it_makes_none(private, home):
    assert json.loads(command(private, "status", "--json").stdout)["totals"]["matchups"] == 0
    for arguments in (("search", "--json", "Ada"), ("streamers", "list", "--json"), ("sql", "--json", "from matchups")):
        assert json.loads(command(home, *arguments).stdout) == []
    assert (private.path.exists(), home.path.exists()) == (False, False)


def test_an_import_skips_a_deleted_vod_and_publishes_the_rest(index, twitch, vod_folder, tmp_path):
    channel = twitch.add_channel("three")
    vods = [twitch.add_vod(channel, vod_folder) for _ in range(3)]
    tasks = "".join(json.dumps({"id": vod.id, "source": vod.url}) + "\n" for vod in vods)
    (tmp_path / "tasks").write_text(tasks)
    (tmp_path / "runs.jsonl").write_text(worker.call(index.home, ["run", "--chunks", str(tmp_path / "tasks")], 300))
    twitch.delete_vod(vods[1])
    assert f"Skipped {vods[1].url}" in index.run(import_, tmp_path / "runs.jsonl")
    assert {row["vod_id"] for row in search_json(index.home, NAME)} == {vods[0].id, vods[2].id}


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.thorough
@pytest.mark.parametrize("has_postgres", [True, False], ids=["with Postgres on it", "under the lake alone"])
def test_a_full_disk_is_one_line_and_loses_nothing(small_disk, twitch, vod, vod_folder, home, has_postgres):
    home = Home(small_disk / "home", twitch.environment() | ({} if has_postgres else home.values))
    second = twitch.add_vod(vod.channel, vod_folder)
    try:
        in_process(home, ingest, vod.url)
        with open_stores(home) as stores:
            moderation.correct_name(stores, search_json(home, OTHER)[0]["id"], "ToPublish")
        with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))
        for arguments in (("ingest", second.url), ("publish", "--rebuild"), ("site", "build", small_disk / "site")):
            finished = subprocess.run(
                [*BAZAARGHOST, *map(str, arguments)], env=home.child_environment(), capture_output=True, text=True
            )
            assert finished.returncode
            assert re.fullmatch(r"bazaarghost: .*disk is full.*\n", finished.stderr), finished.stderr
        (small_disk / "filler").unlink()
        in_process(home, ingest, second.url)
        assert len(search_json(home, NAME)) == 2
    finally:
        Cluster(home).stop()


def test_what_a_killed_backup_leaves_is_cleared_by_the_next(index, tmp_path):
    index.add(["Marrow"])
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
    statement = f"from bazaarghost_dagster.cli.backup import *; back_up(stores, Path({str(tmp_path)!r}, 'first/a.zip'))"
    assert start(index.home, statement, ("fsync", 1)).wait() == -9
    assert [path.suffix for path in (tmp_path / "first").iterdir()] == [".partial"]
    index.run(backup, tmp_path / "second")
    assert list((tmp_path / "first").iterdir()) == []


@pytest.mark.thorough
@pytest.mark.parametrize("moment", [1, 9])
def test_the_history_of_a_killed_prune_is_true(index, moment):
    index.lose(*index.add(["Marrow", "Vesper"], ["Quill"]))
    statement = "from bazaarghost_dagster.pipeline.upkeep.pruning import *; prune(stores, Rule(keep=0))"
    assert start(index.home, statement, ("fsync", moment)).wait() == -9
    history = json.loads(index.run(prune, "--history", "--json"))
    assert sum(each["matchups"] for each in history) == 3 - len(index.names("stg_detections"))
    assert list(index.home.path.rglob("*.partial")) == []
    index.run(prune, "--keep", "0")
    assert sum(each["matchups"] for each in json.loads(index.run(prune, "--history", "--json"))) == 3
