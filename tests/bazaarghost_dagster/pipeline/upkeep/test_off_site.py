"""With the real rclone, whose remote is a folder. tests/container has an S3 server."""

import re
import shutil
import subprocess

import pytest

from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.cli.backup import backup, restore
from bazaarghost_dagster.cli.doctor_checks.backups import backup_findings
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.upkeep.daily_backups import back_up_daily, watch_backups
from bazaarghost_dagster.pipeline.upkeep.remote import Remote
from bazaarghost_dagster.stores import cards, forgotten
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.partners import HOME_ID
from tests.support.catalogue import put_catalogue
from tests.support.damage import file_of, truncate


@pytest.fixture
def store(index, other, tmp_path):
    for each in (index, other):
        each.home.values["BAZAARGHOST_BACKUP_REMOTE"] = f":local:{tmp_path / 'store'}"
    index.add(["Marrow", "Vesper"])
    return tmp_path / "store"


def test_a_new_machine_gets_all_back_and_whoever_withdrew_since_stays_out(index, other, store):
    catalogue = put_catalogue(index.home)
    export = index.home.folder("exports") / "archive-20200101-000000-abcdef.csv"
    export.write_text("what was pruned")
    assert f"Copied to :local:{store}" in index.run(backup, "--daily")
    moderation.hide_player(index.stores, "Vesper")
    forgotten.note(index.home, "discord", "7", [forgotten.EVERY_NAME])
    watch_backups(index.stores)

    assert "not copied" in other.run(backup, "--daily")
    other.run(restore, "--remote")

    assert other.published_names() == ["Marrow"]
    assert forgotten.Forgotten(other.home).has_ended("discord", "7", "Marrow")
    assert cards.read(other.home) == catalogue
    assert cards.index_file(other.home).read_bytes() == cards.index_file(index.home).read_bytes()
    assert cards.thumbnail(other.home, "oar")
    assert (store / export.name).read_text() == "what was pruned"
    assert list(other.home.path.glob("tmp/*/*.zip")) == []


def test_a_successor_deletes_only_its_own_and_is_never_taken_for_the_lost_home(index, other, store):
    lost = back_up_daily(index.stores).name
    other.add(["Quill"])
    other.home.values["BAZAARGHOST_BACKUP_CAP_MB"] = "0.001"
    (store / f"bazaarghost-20200101-024300-daily-{key_values.recall(other.control, HOME_ID)[:8]}.zip").touch()
    (store / "holiday.zip").touch()

    newest = back_up_daily(other.stores).name

    assert {path.name for path in store.glob("*.zip")} == {lost, newest, "holiday.zip"}
    with pytest.raises(BadInput, match=f"several homes.*{lost}"):
        other.run(restore, "--remote", "--overwrite")
    assert lost in other.run(restore, "--list")
    assert "is whole: 1 VOD" in other.run(restore, "--remote", lost, "--check")


def test_a_store_that_fails_raises_an_alert_and_gets_the_backup_later(index, store):
    store.write_text("a file is in the folder's way")
    index.home.values["BAZAARGHOST_BACKUP_REMOTE"] += "/daily"
    with pytest.raises(TransientError, match="Cannot write to"):
        back_up_daily(index.stores)
    watch_backups(index.stores)
    assert index.incidents() == ["backup_old"]

    store.unlink()
    watch_backups(index.stores)
    assert index.incidents() == []
    assert [each.status for each in backup_findings(index.home)] == ["ok", "ok"]
    assert sorted(path.suffix for path in store.glob("daily/*")) == [".json", ".zip"]


def test_a_key_in_the_address_shows_in_no_command_line_or_message(tmp_path, monkeypatch):
    address = f':webdav,url="http://127.0.0.1:{free_port()}",bearer_token="top:secret,token":ghost'
    values = {"BAZAARGHOST_BACKUP_REMOTE": address, "RCLONE_LOW_LEVEL_RETRIES": "1"}
    commands, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda command, **more: commands.append(command) or run(command, **more))
    with pytest.raises(TransientError, match=r"Cannot list :webdav:ghost\. .*refused") as failure:
        Remote.of(Home(tmp_path, values)).sizes()
    assert "secret" not in f"{failure.value} {commands}"


@pytest.mark.parametrize("address", ["my-bucket", "/mnt/backups", "s3://my-bucket"])
def test_what_rclone_would_not_take_for_a_remote_is_refused(tmp_path, address):
    with pytest.raises(BadInput, match="offsite:bucket/folder"):
        Remote.of(Home(tmp_path, {"BAZAARGHOST_BACKUP_REMOTE": address}))


def test_a_backup_carried_over_by_hand_still_learns_from_the_store_who_has_withdrawn(index, other, store):
    path = back_up_daily(index.stores)
    moderation.hide_player(index.stores, "Vesper")
    watch_backups(index.stores)
    other.run(restore, path)
    assert other.published_names() == ["Marrow"]


def test_what_the_store_lacks_is_sent_again(index, store):
    (export := index.home.folder("exports") / "archive-20200101-000000-abcdef.csv").write_text("what was pruned")
    (store / export.name / "in-the-way").mkdir(parents=True)
    with pytest.raises(TransientError):
        back_up_daily(index.stores)
    shutil.rmtree(store)
    watch_backups(index.stores)
    assert sorted(path.suffix for path in store.iterdir()) == [".csv", ".json", ".zip"]

    [sent] = store.glob("*.zip")
    sent.rename(store / re.sub(r"\d{8}", "20200101", sent.name, count=1))
    assert f"It lacks {sent.name}" in list(backup_findings(index.home))[1].found


def test_a_newest_backup_that_was_cut_short_is_passed_over_for_the_one_before(index, other, store):
    whole = store / back_up_daily(index.stores).name
    whole = whole.rename(store / f"bazaarghost-20200101-024300-daily-{whole.stem[-8:]}.zip")
    (cut := store / whole.name.replace("0101", "0102")).write_bytes(whole.read_bytes()[:5000])
    for arguments in (["--check"], [cut.name]):
        with pytest.raises(BadInput, match=f"^{cut.name} is damaged"):
            other.run(restore, "--remote", *arguments)
    other.run(restore, "--remote")
    assert other.published_names() == ["Marrow", "Vesper"]


@pytest.mark.thorough
def test_a_home_that_is_overwritten_with_anothers_backup_can_be_had_back(index, other, store):
    other.add(["Quill"])
    assert "another home's" in other.run(restore, back_up_daily(index.stores), "--overwrite")
    assert other.published_names() == ["Marrow", "Vesper"]
    [replaced] = other.home.path.glob("set-aside/*/replaced.zip")
    other.run(restore, replaced, "--overwrite")
    assert other.published_names() == ["Quill"]


def test_a_damaged_home_is_not_overwritten_with_anothers_backup(index, other, store):
    [vod] = other.add(["Quill"])
    other.publish()
    truncate(file_of(other, "detections", vod))
    with pytest.raises(BadInput, match="another home's, and this one cannot be saved first"):
        other.run(restore, back_up_daily(index.stores), "--overwrite")
    assert (other.published_names(), list(other.home.path.glob("set-aside/*"))) == (["Quill"], [])
