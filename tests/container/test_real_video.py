"""The main job, from the pipeline image: VODs that the double serves are ingested, and their names found."""

import json
import os
import shutil
from pathlib import Path

import av
import pytest

from tests.container.test_images import started
from tests.support.twitch import RUNS

pytestmark = pytest.mark.container

# One keyframe interval, and the plate's fade.
TOLERANCE_SECONDS = 3


@pytest.fixture
def ghost(engine, twitch):
    """Runs a command in one container of the pipeline image, and returns what it printed."""
    options = {"environment": twitch.environment(), "network_mode": "host", "cap_drop": ["ALL"]}
    with started(engine, "pipeline", ["sleep", "infinity"], entrypoint=["tini", "--"], **options) as container:

        def run(*arguments):
            status, (printed, complaints) = container.exec_run(["bazaarghost", *arguments], demux=True)
            assert status == 0, complaints
            return printed.decode()

        yield run


def assert_finds(ghost, vod, names_by_time):
    ghost("ingest", vod.url)
    for time, name in names_by_time.items():
        found = json.loads(ghost("search", "--json", name))
        assert any(row["name"] == name and abs(row["time"] - time) <= TOLERANCE_SECONDS for row in found), (name, found)


def matchup_count(ghost):
    return len(json.loads(ghost("sql", "select slot from matchups", "--json")))


def test_real_twitch_segments_are_scanned_whole(ghost, twitch, footage, tmp_path):
    """They show other games, so the right result is no matchup and no gap. A gap would fail the command."""
    if not (segments := sorted(footage.glob("twitch/*.ts"))):
        pytest.skip("needs real Twitch segments in the footage's twitch/")
    channel = twitch.add_channel("real")
    for segment in segments:
        (folder := tmp_path / segment.stem / "chunked").mkdir(parents=True)
        shutil.copyfile(segment, folder / "0.ts")
        with av.open(segment) as video:
            stream, seconds = video.streams.video[0], video.duration / av.time_base
            variant = f"BANDWIDTH={video.bit_rate},RESOLUTION={stream.width}x{stream.height}"
        (folder / "index-dvr.m3u8").write_text(f"#EXTM3U\n#EXTINF:{seconds:.3f},\n0.ts\n#EXT-X-ENDLIST\n")
        (folder.parent / "master.m3u8").write_text(f"#EXTM3U\n#EXT-X-STREAM-INF:{variant}\nchunked/index-dvr.m3u8\n")
        vod = twitch.add_vod(channel, media=folder.parent)

        assert f"of {vod.id}: 0 matchups, searchable" in ghost("ingest", vod.url)
        assert twitch.requests(host="cdn.example", path=f"/{vod.id}/chunked/0.ts")


def test_the_names_of_drawn_runs_are_found(ghost, twitch, runs_folder):
    vod = twitch.add_vod(twitch.add_channel("drawn"), media=runs_folder)

    assert_finds(ghost, vod, {scene.time: scene.name for scene in RUNS})
    assert matchup_count(ghost) == len(RUNS)


def test_the_names_of_a_reel_are_found(ghost, twitch):
    if not (reel := os.environ.get("TEST_REEL")):
        pytest.skip("needs a labelled reel: set BAZAARGHOST_REEL to its folder")
    labels = json.loads(Path(reel, "labels.json").read_text())["matchups"]
    shown = [label for label in labels if label["condition"] != "lost"]
    legible = {label["start"]: label["name"] for label in shown if label["state"] == "complete"}
    assert legible

    assert_finds(ghost, twitch.add_vod(twitch.add_channel("reel"), media=Path(reel)), legible)
    assert matchup_count(ghost) == len(shown)
