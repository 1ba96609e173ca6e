"""Each of these ends in one line and a documented status, and stores nothing."""

import os
import shutil
import sys

import click
import pytest

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port, listen
from bazaarghost_dagster.cli.main import cli, main
from tests.support.pipeline import command


@pytest.fixture
def new_home(tmp_path):
    return Home(tmp_path / "home", {"SFOT_RETRIES": "0"})


def refusal(home, *arguments, status):
    finished = command(home, *arguments, status=status)
    (line,) = finished.stderr.splitlines()
    assert finished.stdout == ""
    assert [path.name for path in home.path.rglob("*") if path.is_file() and path.parent.name != "locks"] == []
    return line


def test_a_missing_file(new_home):
    assert "no-such.mp4" in refusal(new_home, "ingest", "no-such.mp4", status=2)


def test_something_that_is_not_video(new_home, tmp_path):
    (tmp_path / "notes.mp4").write_text("shopping list")
    assert "video" in refusal(new_home, "ingest", tmp_path / "notes.mp4", status=3)


def test_an_unreachable_url(new_home):
    assert "127.0.0.1" in refusal(new_home, "ingest", f"http://127.0.0.1:{free_port()}/master.m3u8", status=4)


def test_an_end_before_the_start(new_home):
    assert "--end" in refusal(new_home, "ingest", "video.mp4", "--start", "1m", "--end", "30", status=2)


def test_a_start_past_the_end_of_the_video(new_home, vod_folder):
    assert "nothing to scan" in refusal(new_home, "ingest", vod_folder / "master.m3u8", "--start", "1h", status=2)


@pytest.mark.parametrize("arguments", [("serve", "--port"), ("up", "--ui-port"), ("demo", "--port")], ids=" ".join)
def test_a_taken_port(new_home, arguments):
    with listen(0) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port}" in refusal(new_home, *arguments, port, status=7)


@pytest.mark.parametrize("arguments", [("search", "Ada"), ("demo",), ("up",)], ids=" ".join)
def test_a_missing_postgres(new_home, tmp_path, arguments):
    new_home.values["BAZAARGHOST_POSTGRES_BIN"] = str(tmp_path)
    assert "Postgres is not installed" in refusal(new_home, *arguments, status=5)


def test_an_unreachable_postgres_is_named_without_its_password(new_home):
    new_home.values["BAZAARGHOST_DATABASE_URL"] = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db"
    line = refusal(new_home, "streamers", "list", status=4)
    assert "Cannot reach Postgres" in line
    assert "hunter2" not in line


def test_a_postgres_that_died_on_a_full_disk_is_put_down_to_the_disk(new_home, monkeypatch, capsys):
    usage = shutil.disk_usage(new_home.folder("."))
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=9_000_000))
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    monkeypatch.setattr(sys, "argv", ["bazaarghost", "status"])
    monkeypatch.setenv("BAZAARGHOST_HOME", str(new_home.path))
    monkeypatch.setenv("BAZAARGHOST_DATABASE_URL", f"postgresql://127.0.0.1:{free_port()}/db")
    with pytest.raises(SystemExit, match="4"):
        main()
    assert capsys.readouterr().err.startswith("bazaarghost: The disk is full.")


def test_a_missing_tesseract(new_home, vod_folder):
    new_home.values.update(SFOT_OCR_ENGINE="tesseract", PATH=os.devnull)
    assert "Tesseract" in refusal(new_home, "ingest", vod_folder / "master.m3u8", status=5)


def test_a_bad_setting_stops_up_at_once(new_home):
    new_home.values["BAZAARGHOST_WINDOW_MINUTES"] = "1"
    assert "BAZAARGHOST_WINDOW_MINUTES" in refusal(new_home, "up", status=2)


def test_help_lists_every_command(new_home):
    assert {"ingest", "search", "status", "import"} <= set(command(new_home, "--help").stdout.split())


def test_down_with_nothing_running_creates_nothing(new_home):
    assert command(new_home, "down").stdout == "Nothing was running.\n"
    assert not new_home.path.exists()


def test_the_list_of_commands_is_what_click_would_print_after_importing_them():
    context = click.Context(cli)
    quick, standard = context.make_formatter(), context.make_formatter()
    cli.format_commands(context, quick)
    click.Group.format_commands(cli, context, standard)
    assert quick.getvalue() == standard.getvalue()
