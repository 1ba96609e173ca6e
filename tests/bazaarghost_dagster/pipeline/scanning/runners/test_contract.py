"""What every runner promises, with the real worker."""

import json
import shutil
import threading

import pytest
from psycopg.types.json import Jsonb

from bazaarghost_dagster.base.worker import WorkerLog, probe
from bazaarghost_dagster.demo.double.youtube import YouTubeChannel
from bazaarghost_dagster.pipeline.scanning.batch import scan_lease
from bazaarghost_dagster.pipeline.scanning.runners.selection import (
    check_worker,
    default_runner_name,
    make_runner,
    runners_in_use,
)
from bazaarghost_dagster.stores.control import leases
from sfot.cards.catalogue import read_catalogues
from sfot.cards.index import index_digest, write_index
from sfot.records import Progress, Task, profile_digest
from sfot.weights import BUILT_IN, weights_digest
from tests.support.cards import item, write_catalogue
from tests.support.media import ffmpeg
from tests.support.pipeline import catalog, eventually, row_of, vet
from tests.support.runners import (
    CloudRunRig,
    detections,
    launch_in_a_run,
    outcomes,
    results,
    stalling_vod,
    task,
    until_scanning,
)
from tests.support.twitch import SCENES

PROFILE = {"plate_threshold": 0.7}


def test_each_chunk_has_its_own_lines_and_outcome(rig, twitch, vod):
    gone = Task(id="gone", source="https://www.twitch.tv/videos/1")

    events = rig.scan([task(vod, "early", 0, 30), gone, task(vod, "late", 30, 60)])

    found = detections(events)
    assert [(each.chunk, each.name, each.rank) for each in found] == [
        (chunk, scene.name, scene.rank) for chunk, scene in zip(["early", "late"], SCENES, strict=True)
    ]
    assert all(each.evidence and events.index(each) < events.index(results(events)[each.chunk]) for each in found)
    assert outcomes(events) == {"early": "complete", "gone": "unavailable", "late": "complete"}
    assert results(events)["early"].profile_digest is None
    assert WorkerLog("error", results(events)["gone"].error.message) in events
    assert {event.chunk for event in events if isinstance(event, Progress) and event.percent == 100} == {
        "early",
        "late",
    }
    assert rig.workers() == rig.markers() == []


def test_cancelling_keeps_finished_chunks_and_stops_the_rest(rig, twitch, vod, vod_folder):
    stalling, cancelled = stalling_vod(rig.home, twitch, vod_folder), threading.Event()
    events = rig.events([task(vod, "done", 0, 4), task(stalling, "busy"), task(vod, "waiting")], cancelled)
    before = until_scanning(events, "busy")

    cancelled.set()

    assert outcomes([*before, *events]) == {"done": "complete", "busy": "stopped", "waiting": "stopped"}
    assert rig.workers() == rig.markers() == []


def test_closing_the_generator_stops_the_worker(rig, twitch, vod, vod_folder):
    events = rig.events([task(stalling_vod(rig.home, twitch, vod_folder), "busy")])
    until_scanning(events, "busy")
    assert len(rig.workers()) == 1

    events.close()

    eventually(lambda: not rig.workers(), "the worker to end", seconds=30)
    assert rig.markers() == []


def test_a_killed_worker_is_blamed_on_the_chunk_in_hand_alone(rig, twitch, vod, vod_folder):
    events = rig.events([task(stalling_vod(rig.home, twitch, vod_folder), "busy"), task(vod, "waiting")])
    until_scanning(events, "busy")

    rig.kill_worker()

    rest = list(events)
    assert outcomes(rest) == {"busy": "internal", "waiting": "stopped"}
    assert results(rest)["busy"].error.message.startswith("The worker was ended by signal 9")
    assert rig.workers() == rig.markers() == []


def test_a_worker_that_cannot_start_blames_no_chunk(rig, vod):
    rig.home.values["SFOT_CADENCE"] = "often"

    events = rig.scan([task(vod, "first"), task(vod, "second")])

    assert outcomes(events) == {"first": "dependency", "second": "stopped"}
    assert "Bad setting SFOT_CADENCE" in results(events)["first"].error.message


@pytest.mark.thorough
def test_files_and_settings_that_name_files_work(rig, vod, vod_folder, tmp_path):
    (tmp_path / "profile.json").write_text(json.dumps(PROFILE))
    (tmp_path / "sfot.conf").write_text(f"SFOT_SCOUT_RENDITION=480p\nSFOT_PROFILE={tmp_path / 'profile.json'}\n")
    rig.home.values["SFOT_CONFIG"] = str(tmp_path / "sfot.conf")
    cards, weights = tmp_path / "my cards", tmp_path / "my weights"
    write_index(read_catalogues([write_catalogue(tmp_path / "catalogue", [item("Oar")])])[0], cards)
    weights.mkdir(mode=0o700)
    shutil.copy(BUILT_IN / "judge.onnx", weights)
    rig.home.values.update(SFOT_CARDS=str(cards), SFOT_WEIGHTS=str(weights), SFOT_YOUTUBE_COOKIES="/unused")
    playlist = Task(id="playlist", source=str(vod_folder / "master.m3u8"), start=8, end=16)

    events = rig.scan([task(vod, "link", 0, 4), playlist, Task(id="gone", source=str(tmp_path / "gone.mp4"))])

    ended = results(events)
    assert [(each.chunk, each.name) for each in detections(events)] == [("playlist", SCENES[0].name)]
    assert ended["link"].renditions["scout"].startswith("480p")
    assert ended["link"].profile_digest == ended["playlist"].profile_digest == profile_digest(PROFILE)
    assert (ended["link"].cards_digest, ended["link"].weights_digest) == (index_digest(cards), weights_digest(weights))
    assert "gone.mp4" in ended["gone"].error.message


def test_a_missing_card_index_blames_no_chunk_and_is_named(rig, vod, tmp_path):
    rig.home.values["SFOT_CARDS"] = str(tmp_path / "gone.npz")

    error = results(rig.scan([task(vod, "first")]))["first"].error

    assert (error.kind, "SFOT_CARDS" in error.message, "gone.npz" in error.message) == ("dependency", True, True)
    assert rig.workers() == rig.markers() == []


@pytest.mark.thorough
def test_youtube_gets_its_cookies_is_asked_once_and_never_goes_to_cloud_run(rig, twitch, vod_folder, tmp_path):
    file = ffmpeg(tmp_path, f"-i {vod_folder}/480p10/index-dvr.m3u8 -an -c copy -movflags faststart upload.mp4")
    listed, other = (
        twitch.youtube.add("A run", channel=YouTubeChannel("GhostTV", "Ghost TV"), file=file) for _ in range(2)
    )
    (tmp_path / "cookies.txt").write_text("# Netscape HTTP Cookie File\n")
    rig.home.values.update(twitch.environment(), SFOT_YOUTUBE_COOKIES=str(tmp_path / "cookies.txt"))
    probe(rig.home, f"https://youtu.be/{listed.id}")

    events = rig.scan([Task(id=each.id, source=f"https://youtu.be/{each.id}", end=4) for each in (listed, other)])

    assert outcomes(events) == {listed.id: "complete", other.id: "complete"}
    assert [each.query["v"] for each in twitch.requests(path="/watch")] == [[listed.id], [other.id]]
    assert not isinstance(rig, CloudRunRig) or rig.double.executions == []


def scan(stores, key, runner):
    lease = leases.claim(stores.control, [key], "backlog", runner, 60)
    list(scan_lease(stores, lease, lambda: make_runner(stores.home, runner, launch_in_a_run)))


def test_progress_and_costs_reach_the_ops_figures(rig, stores, twitch, vod):
    vet(stores, vod.channel)
    (key,) = catalog(stores)
    runner = default_runner_name(rig.home)

    scan(stores, key, runner)

    chunk, attempt = row_of(stores, "chunks", chunk_key=key), row_of(stores, "attempts", chunk_key=key)
    assert (chunk["state"], chunk["matchups"]) == ("done", len(SCENES))
    assert chunk["progress_at"]
    assert chunk["worker_rss_mb"] > 0
    assert (attempt["runner"], attempt["outcome"]) == (runner, "complete")
    assert min(attempt["cpu_seconds"], attempt["fetched_bytes"], attempt["peak_rss_mb"]) > 0


def test_a_missing_emblem_folder_fails_its_chunk_and_spares_the_runner_and_the_vod(rig, stores, twitch, vod, tmp_path):
    vet(stores, vod.channel)
    (key,) = catalog(stores)
    stores.control.execute("update control.streamers set profile = %s", [Jsonb({"emblems": str(tmp_path / "gone")})])
    runner = default_runner_name(rig.home)

    scan(stores, key, runner)

    chunk = row_of(stores, "chunks", chunk_key=key)
    assert (chunk["state"], chunk["failures"], chunk["error_kind"]) == ("pending", 1, "usage")
    assert row_of(stores, "vods", vod_id=chunk["vod_id"])["parked_at"] is None
    assert f"emblem folder {tmp_path / 'gone'}" in str(chunk)
    assert stores.control.execute("select from control.incidents where closed_at is null").fetchall() == []


def test_a_sound_runner_passes_its_diagnosis(rig):
    names = runners_in_use(rig.home)
    for name in names:
        check_worker(rig.home, name)

    assert set(names) == {"local", default_runner_name(rig.home)}
    assert rig.workers() == rig.markers() == []
