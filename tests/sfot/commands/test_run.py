"""`sfot run --chunks`, and stopping it."""

# ruff: noqa: F811

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from sfot.errors import ExitStatus
from sfot.records import Task, profile_digest, to_line
from sfot.scan import Scanner
from tests.support.twitch import SCENES
from tests.support.worker import json_lines, sfot  # noqa: F401


@pytest.fixture
def vod(twitch, vod_folder):
    return twitch.add_vod(twitch.add_channel("ghost"), media=vod_folder)


@pytest.fixture
def run_list(sfot, twitch, tmp_path):
    def run(tasks, *words):
        (tmp_path / "tasks").write_text(as_lines(tasks))
        return sfot("run", "--chunks", tmp_path / "tasks", *words, **twitch.environment())

    return run


def as_lines(tasks):
    return "".join(f"{to_line(task)}\n" for task in tasks)


def test_missing_emblems_fail_only_the_tasks_whose_profile_names_them(sfot, run_list, twitch, vod, tmp_path):
    profile = {"emblems": str(tmp_path / "gone")}
    (tmp_path / "profile.json").write_text(json.dumps(profile))

    alone = sfot("run", vod.id, "--profile", tmp_path / "profile.json", **twitch.environment())
    own = run_list([Task(id="first", source=vod.id, profile=profile), Task(id="next", source=vod.id, end=4)])
    shared = run_list([Task(id="first", source=vod.id)], "--profile", tmp_path / "profile.json")

    assert (alone.status, alone.result["error"]["kind"]) == (ExitStatus.USAGE, "usage")
    failed, following = own.of_type("result")
    assert (own.status, failed["error"]["kind"], failed["error"]["transient"]) == (ExitStatus.TRANSIENT, "usage", True)
    assert following["status"] == "complete"
    assert (shared.status, shared.result["error"]["kind"]) == (ExitStatus.MISSING_DEPENDENCY, "dependency")


def test_each_chunk_succeeds_or_fails_alone(run_list, vod, tmp_path):
    outcome = run_list(
        [
            Task(id="first", source=vod.id, end=30),
            Task(id="deleted", source="7"),
            Task(id="backwards", source=vod.id, start=9, end=1),
            Task(id="no file", source=str(tmp_path / "none.mp4")),
            Task(id="no source", source="ftp://files.example/"),
            Task(id="bad date", source=vod.id, recorded_at="yesterday"),
            Task(id="bad profile", source=vod.id, profile={"nonsense": 1}),
            Task(id="past the end", source=vod.id, start=100, end=200),
            Task(id="last", source=vod.id, start=30, recorded_at="2026-03-01T18:00:00Z"),
        ]
    )
    results = outcome.of_type("result")

    assert [(each["chunk"], each["error"]["kind"] if each["error"] else each["status"]) for each in results] == [
        ("first", "complete"),
        ("deleted", "unavailable"),
        ("backwards", "usage"),
        ("no file", "usage"),
        ("no source", "usage"),
        ("bad date", "usage"),
        ("bad profile", "usage"),
        ("past the end", "complete"),
        ("last", "complete"),
    ]
    found = [(line["chunk"], line["name"]) for line in outcome.of_type("detection")]
    assert found == [("first", SCENES[0].name), ("last", SCENES[1].name)]
    assert [line["chunk"] for line in outcome.logs] == [each["chunk"] for each in results if each["error"]]
    assert all({line["chunk"]: line for line in outcome.lines}[each["chunk"]] == each for each in results)
    assert outcome.status == ExitStatus.USAGE


def test_chunks_of_a_finished_vod_resolve_it_once(run_list, twitch, vod):
    outcome = run_list([Task(id=str(start), source=vod.url, start=start, end=start + 1) for start in (0, 1, 2)])

    assert (outcome.status, len(outcome.of_type("result"))) == (ExitStatus.OK, 3)
    assert len(twitch.requests(host="usher.ttvnw.net")) == 1


def test_chunks_of_a_growing_vod_each_read_it_anew(run_list, twitch, vod_folder):
    growing = twitch.go_live(twitch.add_channel("live"), media=vod_folder, started_ago=10)
    run_list([Task(id=str(start), source=growing.url, start=start, end=start + 1) for start in (0, 1)])

    assert len(twitch.requests(host="usher.ttvnw.net")) == 2


def test_a_shard_writes_its_tasks_to_a_file(run_list, vod, tmp_path):
    output = tmp_path / "new/lines.jsonl"
    tasks = [Task(id=str(index), source=vod.id, start=99) for index in range(8)]
    outcome = run_list(tasks, "--shard", "1/3", "--output", output)

    assert (outcome.status, outcome.lines) == (ExitStatus.OK, [])
    assert [line["chunk"] for line in json_lines(output.read_text()) if line["type"] == "result"] == ["1", "4", "7"]


def test_an_empty_list_is_done(run_list):
    outcome = run_list([])

    assert (outcome.status, outcome.lines, outcome.logs) == (ExitStatus.OK, [], [])


def test_a_tasks_own_profile_comes_before_the_setting(run_list, vod, tmp_path):
    general, own = {"scale": 1.1}, {"scale": 0.9}
    (tmp_path / "profile.json").write_text(json.dumps(general))
    tasks = [Task(id="a", source=vod.id, start=99), Task(id="b", source=vod.id, start=99, profile=own)]
    outcome = run_list(tasks, "--profile", tmp_path / "profile.json")

    assert outcome.status == ExitStatus.OK
    assert [each["profile_digest"] for each in outcome.of_type("result")] == [*map(profile_digest, (general, own))]


def test_a_bad_profile_is_refused_once_before_any_chunk(run_list, tmp_path):
    (tmp_path / "profile.json").write_text('{"scale": 9}')
    tasks = [Task(id=name, source=str(tmp_path / "v.mkv")) for name in "ab"]
    outcome = run_list(tasks, "--profile", tmp_path / "profile.json")

    assert (outcome.status, outcome.lines) == (ExitStatus.USAGE, [])
    assert "scale must be" in outcome.error["message"]


@pytest.mark.parametrize(
    ("words", "output"),
    [
        (["file://{}/v.mkv"], "v.mkv"),
        (["v.mkv"], "link.mkv"),
        (["--chunks", "tasks", "--shard", "0/2"], "v.mkv"),
        (["--chunks", "tasks"], "tasks"),
        (["v.mkv", "--profile", "profile.json"], "profile.json"),
        (["v.mkv", "--cards", "profile.json"], "profile.json"),
    ],
    ids=["file URL", "hard link", "a task's video", "the list", "the profile", "the card index"],
)
def test_the_output_never_overwrites_an_input(sfot, tmp_path, monkeypatch, words, output):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v.mkv").write_text("video")
    (tmp_path / "link.mkv").hardlink_to("v.mkv")
    (tmp_path / "profile.json").write_text("{}")
    (tmp_path / "tasks").write_text(as_lines([Task(id="bad", source=" "), Task(id="a", source="v.mkv")]))
    before = (tmp_path / output).read_text()
    outcome = sfot("run", *(word.format(tmp_path) for word in words), "--output", output)

    assert (outcome.status, (tmp_path / output).read_text()) == (ExitStatus.USAGE, before)
    assert "would overwrite" in outcome.error["message"]


def start_worker(tasks):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    worker = subprocess.Popen([sys.executable, "-m", "sfot", "run", "--chunks", "-"], text=True, **pipes)
    worker.stdin.write(as_lines(tasks))
    worker.stdin.close()
    return worker


@pytest.mark.parametrize(
    ("number", "exit_status"),
    [(signal.SIGTERM, ExitStatus.TERMINATED), (signal.SIGINT, ExitStatus.INTERRUPTED)],
    ids=["SIGTERM", "SIGINT"],
)
def test_a_signal_ends_a_stalled_run_and_every_chunk_is_accounted_for(twitch, vod, number, exit_status):
    stall = twitch.faults.add(path=".ts", delay=300)
    source = twitch.hls_url(vod)
    tasks = [
        Task(id="done", source=source, start=99),
        Task(id="running", source=source),
        Task(id="next", source=source),
    ]
    with start_worker(tasks) as worker:
        while not stall.hits and worker.poll() is None:
            time.sleep(0.02)
        worker.send_signal(number)
        status = worker.wait(10)
        lines, logs = json_lines(worker.stdout.read()), json_lines(worker.stderr.read())

    stopped = {"kind": "stopped", "message": f"stopped by {number.name}", "transient": True}
    results = [(line["chunk"], line["error"]) for line in lines if line["type"] == "result"]
    assert results == [("done", None), ("running", stopped), ("next", stopped)]
    assert (status, len(logs)) == (exit_status, 1)


def test_a_signal_that_a_loading_library_swallows_still_stops_the_scan(sfot, twitch, vod, monkeypatch):
    def load(settings):
        with suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)
        return Scanner(settings)

    monkeypatch.setattr("sfot.scan.Scanner", load)
    outage = twitch.faults.add(path=".ts", status=503)

    stopped = sfot("run", twitch.hls_url(vod))

    assert (stopped.status, outage.hits) == (ExitStatus.TERMINATED, 0)


def test_a_reader_that_leaves_ends_the_run_quietly(twitch, vod):
    with start_worker([Task(id="a", source=twitch.hls_url(vod))]) as worker:
        worker.stdout.close()

        assert (worker.stderr.read(), worker.wait()) == ("", ExitStatus.BROKEN_PIPE)
