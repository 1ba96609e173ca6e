import zipfile
from contextlib import ExitStack

import pytest

from bazaarghost_dagster.base import processes
from bazaarghost_dagster.base.errors import AlreadyInUse, BadInput, PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.backup import backup, restore
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.orchestration.partitions import CHUNKS, register_chunks
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.upkeep import restore as restoring
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import dump, key_values, leases, unpublished
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake import delta
from bazaarghost_dagster.stores.partners import HOME_ID
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from tests.support.indexing import Index
from tests.support.lake import FORMAT_1, expected_of_release, in_notebook, reopened


def rewritten(path, member, change):
    """A copy with one member changed, and checksums to match."""
    copy = path.with_name("rewritten.zip")
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            target.writestr(name, change(source.read(name)) if name == member else source.read(name))
    return copy


def compared(calls):
    return {vod_id for asked in calls.to("published_vods") for vod_id in asked.get("ids", "").split(",") if vod_id}


def chunk_states(index):
    return column(index.control, "select state from control.chunks order by chunk_key")


@pytest.mark.thorough
def test_a_backup_moves_a_home_to_a_private_cluster_and_back(index, tmp_path):
    playing, gone = index.add(["Marr0w"], ["Vesper"], chunks=2)
    moderation.correct_name(index.stores, f"{playing.id}-100", "Marrow")
    index.lose(gone)
    leases.claim(index.control, [f"{playing.id}_001800_003600"], "backlog", "local", 600)
    with open_instance(index.home) as instance:
        register_chunks(instance, ["b_000000_000001", "a_000000_000001"])
    assert "Backed up 2 VODs" in index.run(backup, tmp_path)
    [path] = tmp_path.glob("bazaarghost-*.zip")
    assert path.stat().st_mode & 0o077 == 0

    with ExitStack() as stack:
        home = Home(tmp_path / "private", {k: v for k, v in index.home.values.items() if "DATABASE_URL" not in k})
        stack.callback(Cluster(home).stop)
        moved = Index(stack.enter_context(open_stores(home)), index.twitch)
        moved.run(restore, path)
        assert (moved.published_names(), moved.names("archived_matchups")) == (["Marrow"], ["Vesper"])
        assert chunk_states(moved) == ["done", "pending", "done", "pending"]
        with open_instance(home) as instance:
            register_chunks(instance, ["c_000000_000001"])
            assert [key[0] for key in instance.get_dynamic_partitions(CHUNKS)] == ["b", "a", "c"]
        moved.scan(playing, "Quill", chunk=1)
        moved.run(backup, path, "--overwrite")

    index.add(*[["Since"]] * 10)
    index.publish()
    with pytest.raises(BadInput, match="not empty"):
        index.run(restore, path)
    index.run(restore, path, "--overwrite")
    assert index.published_names() == ["Marrow", "Quill"]


def test_a_backup_of_the_release_restores_with_its_ids_decisions_and_crops(index):
    index.add(["Overwritten"])
    released = expected_of_release()
    assert "Restored 4 VODs" in index.run(restore, FORMAT_1 / "backup.zip", "--overwrite")
    assert index.published() == released["published"]
    not_hidden = {row["matchup_id"]: row["name"] for row in released["tables"]["matchups"] if row["name"] != "Shy"}
    assert in_notebook(index.home) == not_hidden
    crops = index.query("select vod_id, chunk_key, slot, base64(jpeg) as jpeg from stg_crops order by all")
    assert crops == released["tables"]["stg_crops"]
    assert chunk_states(index).count("done") == 5


def test_a_backup_is_of_one_moment_while_scans_and_compaction_go_on(index, other, tmp_path, monkeypatch):
    [vod] = index.add(["Marrow"], chunks=2)
    copy_out = dump.copy_out

    def overtaken(*arguments):
        monkeypatch.setattr(dump, "copy_out", copy_out)
        with open_stores(index.home) as stores:
            Index(stores, index.twitch).scan(vod, "Later", chunk=1)
            monkeypatch.setattr(delta, "CROWDED_FILES", 2)
            assert stores.lake.compact(crowded_only=True)
        return copy_out(*arguments)

    monkeypatch.setattr(dump, "copy_out", overtaken)
    index.run(backup, tmp_path / "backup.zip")
    other.run(restore, tmp_path / "backup.zip")
    assert (index.names(), chunk_states(index)) == (["Later", "Marrow"], ["done", "done"])
    assert (other.names(), chunk_states(other)) == (["Marrow"], ["done", "pending"])


def test_a_restore_compares_only_the_videos_that_either_side_has_changed(index, tmp_path, calls):
    _, rescanned, corrected, returned, waiting = index.add(["Same"], ["Before"], ["Marr0w"], ["Gone"], ["Early"])
    index.publish()
    index.lose(returned)
    index.publish()
    index.scan(waiting, "Waiting")
    index.run(backup, tmp_path / "backup.zip")
    index.scan(rescanned, "After")
    index.regain(returned)
    index.publish()
    moderation.correct_name(index.stores, f"{corrected.id}-100", "Marrow")
    calls.clear()

    index.run(restore, tmp_path / "backup.zip", "--overwrite")
    assert compared(calls) == {rescanned.id, corrected.id, returned.id, waiting.id}
    assert index.published_names() == ["Before", "Marrow", "Same", "Waiting"]
    assert sorted(in_notebook(index.home).values()) == ["Before", "Gone", "Marrow", "Same", "Waiting"]
    assert not column(
        index.control, "select vod_id from control.seen_matchups where summary > '' and quiet_before is not null"
    )


def test_a_restore_that_cannot_reach_search_leaves_a_publication_due(index, tmp_path, calls):
    index.add(["Marrow"])
    index.publish()
    index.run(backup, tmp_path / "backup.zip")
    index.erase_search()
    calls.fail_before = lambda _: True
    with pytest.raises(TransientError, match="not published yet"):
        index.run(restore, tmp_path / "backup.zip", "--overwrite")
    assert unpublished.is_publishing_due(index.control, 600)
    del calls.fail_before
    index.publish()
    assert (index.published_names(), unpublished.is_publishing_due(index.control, 0)) == (["Marrow"], False)


def test_a_restore_applies_later_hides_and_undos_to_the_videos_that_they_concern(index, tmp_path, calls):
    _, shy, back, misread = index.add(["Tavern"], ["Marrow", "Shy"], ["Back"], ["Spy"])
    moderation.correct_name(index.stores, f"{misread.id}-100", "Shy")
    moderation.hide_player(index.stores, "Back")
    index.publish()
    index.run(backup, tmp_path / "backup.zip")
    moderation.hide_player(index.stores, "Shy")
    moderation.set_player_hidden(index.stores, "Back", False)
    calls.clear()

    index.run(restore, tmp_path / "backup.zip", "--overwrite")
    assert index.published_names() == sorted(in_notebook(index.home).values()) == ["Back", "Marrow", "Tavern"]
    assert compared(calls) == {shy.id, back.id, misread.id}


@pytest.mark.thorough
def test_a_restore_that_cannot_finish_changes_nothing_and_one_cut_short_says_so(index, tmp_path, monkeypatch):
    [vod] = index.add(["Marrow"])
    path = tmp_path / "backup.zip"
    index.run(backup, path)
    with pytest.raises(BadInput, match="exists"):
        index.run(backup, path)
    assert "is whole: 1 VOD" in index.run(restore, path, "--check")
    index.scan(vod, "Later")

    def refused(file, kind, message):
        with pytest.raises(kind, match=message):
            index.run(restore, file, "--overwrite")

    whole, damaged = path.read_bytes(), tmp_path / "damaged.zip"
    for content in (whole[:-100], whole.replace(b"PAR1", b"PAR2", 1), b"text"):
        damaged.write_bytes(content)
        refused(damaged, BadInput, "damaged")
    refused(rewritten(path, "manifest.json", lambda text: text.replace(b'"scans/', b'"../')), BadInput, "damaged")
    refused(rewritten(path, "manifest.json", lambda text: text.replace(b'"0001"', b'"9999"')), PermanentError, "newer")
    refused(rewritten(path, "postgres/control.chunks.tsv", lambda text: b"x\n"), PermanentError, "nothing was changed")
    with processes.exclusively(index.home):
        refused(path, AlreadyInUse, "already running")
    with monkeypatch.context() as patched:
        patched.setattr(restoring.Path, "rename", lambda lake, _: lake.rmdir())
        refused(path, PermanentError, "Cannot move")
    reopened(index.stores).lake.checks.read(None)
    assert (index.names(), chunk_states(index)) == (["Later"], ["done"])
    assert not (index.home.path / "restore").exists()

    with monkeypatch.context() as patched:
        patched.setattr(restoring.Path, "rename", lambda *_: 1 / 0)
        refused(path, ZeroDivisionError, "zero")
    with pytest.raises(PermanentError, match="cut short"):
        reopened(index.stores).lake.checks.read(None)
    index.run(restore, path)
    assert index.names() == ["Marrow"]


def test_whoever_was_hidden_since_the_backup_stays_hidden(index, tmp_path):
    index.run(backup, tmp_path / "empty.zip")
    index.add(["Marrow", "Shy"])
    index.run(backup, tmp_path / "full.zip")
    moderation.set_player_hidden(index.stores, "Shy", True)
    index.run(restore, tmp_path / "full.zip", "--overwrite")
    assert index.published_names() == ["Marrow"]

    moderation.set_streamer_hidden(index.stores, index.channel.id, True)
    for name in ("empty.zip", "full.zip"):
        index.run(restore, tmp_path / name, "--overwrite")
    assert (index.names(), index.published_names()) == (["Marrow", "Shy"], [])
    assert column(index.control, "select vetted_at from control.streamers") == [None]


def test_a_failed_restore_puts_back_a_lake_that_had_lost_its_database(index, other, tmp_path):
    index.add(["Marrow"])
    index.run(backup, tmp_path / "backup.zip")
    key_values.note(other.control, HOME_ID, "another")
    bad = rewritten(tmp_path / "backup.zip", "postgres/control.chunks.tsv", lambda text: b"x\n")
    with pytest.raises(PermanentError, match="nothing was changed"):
        restoring.restore(Home(index.home.path, other.home.values), bad, lambda: None)
    assert Index(reopened(index.stores), index.twitch).names() == ["Marrow"]
