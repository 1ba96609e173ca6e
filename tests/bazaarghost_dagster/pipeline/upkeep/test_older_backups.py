"""What the release with lake format 2 wrote, restored by this one."""

import json
import shutil

import pytest

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.cli.backup import restore
from bazaarghost_dagster.pipeline.upkeep import restore as restoring
from bazaarghost_dagster.pipeline.upkeep.exports import import_export
from bazaarghost_dagster.stores.control import database, dump, followers, reports, steering, streamers, waiting_work
from bazaarghost_dagster.stores.control.database import column
from tests.support.lake import FORMAT_2, query, reopened


def test_its_backup_restores_whole(index):
    assert "Restored 5 VODs" in index.run(restore, FORMAT_2 / "backup.zip")
    control, released = index.control, json.loads((FORMAT_2 / "expected.json").read_text())
    assert index.published() == released["published"]
    for model in ("searchable_matchups", "archived_matchups"):
        fields = ["matchup_id", "name", "rank", "day", "winner"]
        before = sorted([row[name] for name in fields] for row in released["tables"][model])
        assert [
            list(row.values()) for row in index.query(f"select {', '.join(fields)} from {model} order by 1")
        ] == before
    crops = index.query("select vod_id, chunk_key, slot, base64(jpeg) as jpeg from stg_crops order by all")
    assert crops == released["tables"]["stg_crops"]

    lantern, youtube = streamers.vetted_ids(control)
    assert [each["from"] for each in streamers.profile_of(control, lantern)["periods"]] == ["2026-01-05", "2026-03-01"]
    assert steering.of(control, youtube) == steering.Steering(5, 30, "bazaar, ranked")
    assert (steering.is_paused(control), streamers.hidden_ids(control)) == (True, ["77"])
    assert followers.follows_of(control, "discord", "700000000000000001") == [followers.Follow("Marrow", True, "9")]
    live = "select state from control.chunks where vod_id = '2900000004' order by start_second"
    assert column(control, live) == ["done", "done", "pending"]


def test_what_waited_for_the_daemon_or_the_operator_still_does(index):
    index.run(restore, FORMAT_2 / "backup.zip")
    control = index.control
    videos = {each["vod_id"]: each for each in waiting_work.recent_videos(control)}
    assert {
        vod_id: (each["has_worked"], bool(each["not_before"]), each["problem"]) for vod_id, each in videos.items()
    } == {
        "5": (False, False, "It was deleted."),
        "6": (False, True, None),
        "7": (True, True, None),
    }
    assert videos["7"]["details"]["start_second"] == 60
    assert {work.subject for work in waiting_work.due(control, "job")} == {"refresh_catalog", "sweep_availability"}
    rows = "select concat_ws(' ', kind, note, state) from control.reports where vod_id is not null order by report_id"
    assert column(control, rows) == ["wrong_name Vesper open", "wrong_result ghost dismissed"]
    assert {each.kind for each in reports.oldest(control, reports.REQUESTS, 9)} == set(reports.REQUESTS)
    reports.add(control, "add_channel", "now", "newcomer")
    assert reports.oldest(control, reports.REQUESTS, 9)[-1].subject == "newcomer"


def test_its_export_comes_back_with_its_decisions_and_crops(bare_stores):
    assert import_export(bare_stores, FORMAT_2 / "export.ndjson").matchups == 5
    found = "select name, day, winner, jpeg from archived_matchups join stg_crops using (vod_id, slot)"
    assert query(bare_stores, found) == [{"name": "Marrow", "day": 3, "winner": "streamer", "jpeg": b"\xff\xd8one"}]


@pytest.fixture
def later_migration(index, tmp_path, monkeypatch):
    """Applies some SQL as a migration of a later release."""

    def apply(text):
        folder = shutil.copytree(database.MIGRATIONS, tmp_path / "migrations")
        (folder / "9000_later.sql").write_text(text)
        for module in (database, dump, restoring):
            monkeypatch.setattr(module, "MIGRATIONS", folder)
        database.migrate(index.control, folder, "control_migrations")

    return apply


def test_a_later_migration_moves_a_backups_rows_too(index, later_migration):
    later_migration("""
        create table control.moved as select start_second + 1 as second from control.chunks where lane = 'live';
        drop table control.overflow_days;
        alter table control.prunes rename export_bytes to size;
    """)
    restoring.restore(index.home, FORMAT_2 / "backup.zip", lambda: None)
    assert column(index.control, "select second from control.moved order by 1") == [1, 301, 601]
    assert column(index.control, "select size from control.prunes") == [(FORMAT_2 / "export.ndjson").stat().st_size]


@pytest.mark.parametrize(
    ("obstacle", "cause"),
    [
        ("alter table control.overflow_days add check (chunks = 0)", "does not fit"),
        ("create view public.mine as select * from ops.totals", "your view mine"),
    ],
)
def test_an_older_backup_that_cannot_be_migrated_changes_nothing(index, later_migration, obstacle, cause):
    later_migration(obstacle)
    index.add(["Kept"])
    with pytest.raises(PermanentError, match=cause):
        restoring.restore(index.home, FORMAT_2 / "backup.zip", lambda: None, overwrite=True)
    assert query(reopened(index.stores), "select name from matchups") == [{"name": "Kept"}]
    assert column(index.control, "select state from control.chunks") == ["done"]
