import json

import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.doctor_checks import machine
from bazaarghost_dagster.cli.doctor_checks.databases import database_findings
from bazaarghost_dagster.cli.doctor_checks.examination import examine
from bazaarghost_dagster.cli.doctor_checks.lake import lake_finding
from bazaarghost_dagster.cli.doctor_checks.videos import video_findings
from bazaarghost_dagster.stores import hides
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.postgres.connection import connect, database_url
from bazaarghost_dagster.stores.search.schema import migrate_search
from tests.support.pipeline import command
from tests.support.supabase import SECRET_KEY, migrated, supabase_lite


def by_name(findings):
    return {finding.name: finding for finding in findings}


def test_a_sound_installation_passes_and_is_left_as_it_was(home, twitch, vod_folder, channel):
    home.values.update(twitch.environment())
    twitch.add_vod(twitch.add_channel("lantern"), media=vod_folder)
    findings = {each["name"]: each for each in json.loads(command(home, "doctor", "--json").stdout)}
    for name in ("Font", "Twitch OAuth", "Helix videos by id", "GQL chapters", "Twitch segment", "Alert webhook"):
        assert findings[name]["status"] == "ok", findings[name]
    assert findings["Pipeline database"]["status"] == "warning"
    assert twitch.requests(host="cdn.example", path=".ts")
    assert channel.posts == []
    assert not home.path.exists()
    with connect(database_url(home)) as connection:
        assert scalar(connection, "select to_regnamespace('control')") is None


def test_failures_are_explained_and_what_is_not_configured_is_not_contacted(tmp_path, twitch):
    redirects = {key: value for key, value in twitch.environment().items() if key.endswith("_BASE_URL")}
    bad = {"BAZAARGHOST_WINDOW_MINUTES": "soon", "BAZAARGHOST_STALL_MINUTES": "-1", "TWITCH_CLIENTID": "x"}
    home = Home(tmp_path / "home", redirects | bad | {"SFOT_FONT": "missing.ttf"})
    finished = command(home, "doctor", status=1)
    for expected in ("WINDOW_MINUTES", "STALL_MINUTES", "TWITCH_CLIENTID looks like TWITCH_CLIENT_ID", "To mend:"):
        assert expected in finished.stdout
    assert "skipped  Alert webhook" in finished.stdout
    assert "No backup leaves this machine" in finished.stdout
    assert finished.stderr == "bazaarghost: 3 checks failed: Settings, Font, Local runner.\n"
    assert twitch.requests() == []
    assert not home.path.exists()


def test_a_surprise_fails_its_own_check_and_shows_no_secret(tmp_path, monkeypatch):
    def explode(home, name):
        raise RuntimeError("header 'a-long-secret'\nis bad")

    full_disk = {"BAZAARGHOST_MIN_FREE_DISK_MB": "999999999"}
    monkeypatch.setattr(machine, "check_worker", explode)
    findings = by_name(examine(Home(tmp_path, {"TWITCH_EVENTSUB_SECRET": "a-long-secret"} | full_disk)))
    runner = findings["Local runner"]
    assert (runner.status, runner.found) == ("failed", "RuntimeError: header '***' is bad")
    assert (findings["Disk"].status, findings["Alert webhook"].status) == ("failed", "warning")


@pytest.mark.parametrize(("host", "status"), [("127.0.0.1", "ok"), ("0.0.0.0", "warning")])
def test_a_dagster_ui_off_loopback_is_warned_of(tmp_path, host, status):
    findings = machine.machine_findings(Home(tmp_path, {"BAZAARGHOST_UI_HOST": host}))
    assert next(each.status for each in findings if each.name == "Dagster UI") == status


def test_one_topic_can_be_checked_alone(tmp_path, twitch):
    findings = examine(Home(tmp_path, twitch.environment()), topics=["backups"])
    assert [each.name for each in findings] == ["Settings", "Daily backups", "Off-site backups"]
    assert twitch.requests() == []


def test_only_twitch_and_youtube_videos_can_be_named(tmp_path):
    with pytest.raises(BadInput, match="--video"):
        next(examine(Home(tmp_path), ["video.mp4"]))


def test_the_worker_names_the_step_that_broke(tmp_path, twitch, vod_folder):
    vod = twitch.add_vod(twitch.add_channel("lantern"), media=vod_folder)
    twitch.faults.add(host="cdn.example", path=".ts", status=403)
    home = Home(tmp_path, twitch.environment() | {"SFOT_RETRIES": "0"})
    playlist, segment, youtube = video_findings(home, vod.id, "https://www.youtube.com/watch?v=aBcDeFgHiJk")
    assert (playlist.status, segment.status, youtube.status) == ("ok", "failed", "failed")
    assert "403" in segment.found


def test_a_home_that_has_just_started_has_lost_no_lake(home, control):
    hides.reconcile(home, control)
    assert hides.has_copy(home)
    assert lake_finding(home).status == "skipped"


def test_migrations_are_compared_with_this_version(home, control):
    migrate_search(control)
    assert [finding.status for finding in database_findings(home)] == ["ok", "ok", "skipped", "skipped"]
    control.execute("insert into control_migrations.schema_migrations (version) values ('9999')")
    assert "newer" in by_name(database_findings(home))["Pipeline database"].found


def test_supabase_is_tried_with_both_keys(home, new_database, tmp_path):
    def statuses(**changes):
        findings = list(database_findings(Home(home.path, home.values | settings | changes)))[1:]
        return [finding.status for finding in findings]

    url = migrated(new_database())
    with supabase_lite(url, tmp_path / "lite") as settings:
        assert statuses() == ["ok", "ok", "ok"]
        assert statuses(SUPABASE_SERVICE_ROLE_KEY="sb_secret_wrong") == ["ok", "failed", "ok"]
        assert statuses(SUPABASE_PUBLISHABLE_KEY=SECRET_KEY) == ["ok", "ok", "failed"]
        assert statuses(SUPABASE_DB_URL=new_database()) == ["failed", "ok", "ok"]
        with connect(url) as connection:
            connection.execute("grant execute on function search_database_size to anon")
        assert statuses() == ["ok", "ok", "failed"]
