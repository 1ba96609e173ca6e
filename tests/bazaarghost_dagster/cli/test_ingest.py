import re
import subprocess
import sys

import polars as pl
import pytest

from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import command, search_json


def snapshot(stores):
    files = sorted(stores.lake.path.rglob("*.parquet"))
    return files, stores.control.execute("table control.chunks").fetchall(), search_json(stores.home, "Marrow")


@pytest.fixture
def vod(twitch, vod_folder):
    return twitch.add_vod(twitch.add_channel("streamer"), media=vod_folder)


def test_an_hls_url_is_searchable_once_and_for_as_long_as_it_plays(stores, twitch, vod):
    home, url = stores.home, twitch.hls_url(vod)
    finished = command(home, "ingest", url)
    assert "2 matchups" in finished.stdout
    assert "100%" in finished.stderr
    (row,) = search_json(home, "Marrow")
    link, second = row["url"].split("#t=")
    assert (row["name"], row["rank"], link) == ("Marrow", "gold", url)
    assert float(second) == pytest.approx(12, abs=3)
    assert row["time"] == pytest.approx(12, abs=3)
    assert pl.read_delta(stores.lake.path / "vods")["source"].to_list() == [url]

    before = snapshot(stores)
    assert "Already scanned" in command(home, "ingest", url).stdout
    assert snapshot(stores) == before

    twitch.delete_vod(vod)
    assert "1 archived" in command(home, "sweep").stdout
    assert search_json(home, "Marrow") == []
    assert [row["status"] for row in search_json(home, "--all", "Marrow")] == ["archived"]


@pytest.mark.thorough
def test_an_address_with_a_query_is_private_until_it_is_given_a_public_one(stores, twitch, vod):
    home, url = stores.home, twitch.hls_url(vod)
    said = command(home, "ingest", f"{url}?token=SECRET").stdout
    assert search_json(home, "Marrow") == []
    command(home, *re.search(r"`bazaarghost (ingest .*) URL`", said)[1].split(), url)
    assert [row["url"].partition("#")[0] for row in search_json(home, "Marrow")] == [url]
    before = len(twitch.requests())
    sweep(stores, "requested")
    asked = str(twitch.requests()[before:])
    assert "m3u8" in asked
    assert "SECRET" not in asked


@pytest.mark.thorough
def test_a_window_of_a_twitch_vod_needs_no_credentials(stores, vod):
    del stores.home.values["TWITCH_CLIENT_ID"], stores.home.values["TWITCH_CLIENT_SECRET"]
    command(stores.home, "ingest", vod.id, "--start", "30")
    assert column(stores.control, "select chunk_key from control.chunks") == [f"{vod.id}_000030_000060"]
    assert search_json(stores.home, "Marrow") == []
    line = command(stores.home, "search", "pixel_fox7").stdout.splitlines()[1]
    assert re.search(rf"^pixel_fox7 +exact +silver +streamer .*/videos/{vod.id}\?t=0h0m(3[89]|4[0-4])s$", line)


@pytest.mark.thorough
def test_a_file_shows_only_with_all(home, vod_folder):
    assert "--all" in command(home, "ingest", vod_folder / "master.m3u8").stdout
    assert search_json(home, "Marrow") == []
    assert [(row["name"], row["url"]) for row in search_json(home, "--all", "marrow")] == [("Marrow", None)]


@pytest.mark.thorough
def test_what_was_found_beside_a_gap_is_published_and_retry_finds_the_rest(stores, twitch, vod):
    stores.home.values["SFOT_RETRIES"] = "0"
    twitch.faults.add(host="cdn.example", path="/4.ts", status=403)
    assert "could not be scanned" in command(stores.home, "ingest", vod.url, status=6).stderr
    assert len(search_json(stores.home, "Marrow")) == 1
    twitch.faults.clear()
    assert "Would scan 1 chunk" in command(stores.home, "retry", "--dry-run").stdout
    command(stores.home, "retry")
    assert len(search_json(stores.home, "pixel_fox7")) == 1


@pytest.mark.thorough
def test_another_machines_output_is_imported(stores, vod, tmp_path):
    with (tmp_path / "laptop.jsonl").open("w") as output:
        environment = stores.home.child_environment()
        subprocess.run([sys.executable, "-m", "sfot", "run", vod.url], env=environment, stdout=output, check=True)
    assert "1 chunk with 2 matchups" in command(stores.home, "import", *[tmp_path / "laptop.jsonl"]).stdout
    assert len(search_json(stores.home, "Marrow")) == 1
    assert column(stores.control, "select state from control.chunks") == ["done"]
