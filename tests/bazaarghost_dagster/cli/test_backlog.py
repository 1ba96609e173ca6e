import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import command, row_of, search_json


@pytest.mark.thorough
def test_from_preview_to_backfill_to_rescan(stores, twitch, vod_folder):
    home, now = stores.home, datetime.now(UTC)
    channel = twitch.add_channel("streamer")
    recent = twitch.add_vod(channel, media=vod_folder, created_at=now - timedelta(days=1))
    twitch.add_vod(channel, media=vod_folder, created_at=now - timedelta(days=6))
    since = ("--since", f"{now - timedelta(days=3):%Y-%m-%d}")

    preview = command(home, "streamers", "preview", "twitch.tv/Streamer").stdout
    assert "2 plates" in preview
    assert "pixel_fox7" in preview
    assert Path(preview.partition("Contact sheet: ")[2].splitlines()[0]).is_file()
    assert "vetted" in command(home, "backfill", "--streamer", "streamer", status=2).stderr

    command(home, "streamers", "vet", "streamer")
    assert row_of(stores, "streamers", login="streamer")["profile"]
    assert "Would scan 1 chunk " in command(home, "backfill", "--dry-run", *since).stdout
    assert column(stores.control, "select chunk_key from control.chunks") == []
    command(home, "backfill", "--streamer", "streamer", *since)
    (found,) = search_json(home, "Marrow")
    assert found["vod_id"] == recent.id

    assert command(home, "rescan").stdout == "Nothing to scan.\n"
    command(home, "streamers", "profile", "streamer", "--clear")
    assert "Scanned 1 chunk " in command(home, "rescan").stdout
    assert [row["id"] for row in search_json(home, "Marrow")] == [found["id"]]


def test_a_file_of_channels_vets_those_that_exist_and_names_the_rest(stores, twitch, tmp_path):
    for login in ("alice", "bob_7"):
        twitch.add_channel(login)
    (tmp_path / "list.txt").write_text("Alice\nhttps://www.twitch.tv/bob_7\nnobody\n")
    assert "nobody" in command(stores.home, "streamers", "vet", tmp_path / "list.txt", status=2).stderr
    command(stores.home, "streamers", "unvet", "alice")
    rows = json.loads(command(stores.home, "streamers", "list", "--vetted", "--json").stdout)
    assert [row["login"] for row in rows] == ["bob_7"]
