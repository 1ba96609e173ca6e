"""`sfot run --follow` on VODs that grow a segment at a time, as the double's stopped clock is moved on."""

import io
import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import asdict

import pytest

from sfot.following import follow
from sfot.output import Output
from sfot.records import Task, to_line
from sfot.settings import Settings
from tests.support.twitch import RUNS, SCENES
from tests.support.worker import json_lines, sfot  # noqa: F401

# ruff: noqa: F811

COMMAND = [sys.executable, "-m", "sfot", "run", "--chunks", "-", "--follow"]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


class Follower:
    def __init__(self, twitch, **changes):
        self._twitch, self._text = twitch, io.StringIO()
        self._reading, self._writing = os.pipe()
        settings = Settings(
            twitch_base_url=twitch.base_url, poll_seconds=0.01, backoff=0.001, requests_per_second=1e4, **changes
        )
        self._thread = threading.Thread(target=follow, args=[self._reading, settings, Output(self._text), None])
        self._thread.start()

    def send(self, line):
        os.write(self._writing, (line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")

    def start(self, name, vod, start=0, end=1800):
        self.send(asdict(Task(id=name, source=vod.url, start=start, end=end)))

    def close(self):
        if self._thread.is_alive():
            os.close(self._writing)
            self._thread.join()
            os.close(self._reading)

    def lines(self, kind, chunk=None):
        found = json_lines(self._text.getvalue())
        return [line for line in found if line["type"] == kind and chunk in (None, line["chunk"])]

    def result(self, chunk):
        (result,) = wait_for(lambda: self.lines("result", chunk))
        return result

    def settle(self, vod):
        """Until the worker does nothing for this VOD but read its scout's playlist."""

        def is_waiting():
            paths = [request.path for request in self._twitch.requests(path=f"/{vod.id}/")][seen:]
            polls = [path for path in paths[-4:] if path.endswith(".m3u8")]
            return len(polls) == 4 and len(set(paths[-4:])) <= 2

        seen = len(self._twitch.requests(path=f"/{vod.id}/"))
        wait_for(is_waiting)

    def grow(self, vod, seconds):
        for _ in range(seconds // 10):
            self._twitch.clock.advance(10)
            self.settle(vod)


@pytest.fixture
def follower(twitch):
    twitch.clock.freeze()
    running = Follower(twitch)
    yield running
    running.close()


@pytest.fixture
def go_live(twitch, follower):
    names = iter("abcdef")
    return lambda folder, age=0: twitch.go_live(twitch.add_channel(next(names)), folder, started_ago=age)


def without_chunk(lines):
    return [line | {"chunk": None} for line in lines]


def test_a_growing_video_gives_what_the_finished_one_does_and_each_fight_as_it_is_decided(
    sfot, twitch, follower, go_live, runs_folder
):
    vod, told_at = go_live(runs_folder), {}
    for name, start, end in [("a", 0, 200), ("b", 200, 530), ("c", 530, 1800)]:
        follower.start(name, vod, start, end)
    for recorded in range(10, 801, 10):
        follower.grow(vod, 10)
        for line in follower.lines("detection"):
            told_at.setdefault(line["name"], (recorded, line["winner"]))
    twitch.go_offline(vod.channel)
    results = [follower.result(name) for name in "abc"]
    requests = twitch.requests()

    latest = {line["time"]: line for line in follower.lines("detection")}
    assert without_chunk(latest.values()) == sfot("run", vod.url, **twitch.environment()).of_type("detection")
    assert [(each["status"], each["end"], each["detections"], each["video_seconds"]) for each in results] == [
        ("complete", 200, 2, None),
        ("complete", 530, 3, None),
        ("complete", 800, 2, 800),
    ]
    for scene in RUNS:
        recorded, winner = told_at[scene.name]
        assert winner == scene.fight.winner
        shows_at_once = scene.name in ("Winner", "Loser", "TenthWin")
        assert recorded <= (max(scene.time + 41, scene.decided + 12) if shows_at_once else scene.time + 90)
    assert len([each for each in requests if each.host == "usher.ttvnw.net"]) == 1
    pieces = Counter((each.path, each.headers.get("range")) for each in requests if each.path.endswith(".ts"))
    assert max(pieces.values()) == 1
    assert sum(each["skipped_seconds"] for each in results) > 400
    assert sum(each["fetched_bytes"] for each in results) == sum(each.size for each in requests)


@pytest.mark.parametrize("skipping", ["on", "audit", "off"])
def test_a_channel_without_transcodes(twitch, follower, go_live, runs_folder, skipping):
    vod = go_live(runs_folder, 150)
    source = twitch.hls_url(vod).replace("master", "360p5/index-dvr")
    follower.send({"id": "a", "source": source, "start": 100, "end": 200, "skipping": skipping})
    follower.grow(vod, 80)
    assert [(line["name"], line["winner"]) for line in follower.lines("detection")] == [("Loser", "ghost")]
    twitch.clock.advance(60)

    assert (follower.result("a")["status"], len(follower.lines("detection"))) == ("complete", 1)
    assert (follower.result("a")["skipped_seconds"] > 50) == (skipping != "off")
    pieces = Counter((each.path, each.headers.get("range")) for each in twitch.requests(path=".ts"))
    assert max(pieces.values()) == 1


def test_a_long_fight_is_told_without_its_result_and_again_with_it(monkeypatch, follower, go_live, runs_folder):
    monkeypatch.setattr("sfot.tracking.LONGEST_SILENCE", 31)
    follower.start("a", vod := go_live(runs_folder, 220), 180, 200)
    wait_for(lambda: follower.lines("detection"))
    follower.grow(vod, 10)
    early, later = follower.lines("detection")

    assert (early["day"], early["winner"], later["winner"], later["time"]) == (5, None, "ghost", early["time"])
    follower.send({"stop": "a"})
    assert (follower.result("a")["detections"], follower.result("a")["error"]["kind"]) == (1, "stopped")


def test_a_stream_that_stalls_still_has_its_plate_told_and_leaves_the_rest_as_a_gap(
    monkeypatch, follower, go_live, vod_folder
):
    monkeypatch.setattr("sfot.media.recording._USUAL_WAIT_SECONDS", -130)
    follower.start("a", vod := go_live(vod_folder, 20), 0, 100)
    follower.start("b", vod, 100, 200)
    assert wait_for(lambda: follower.lines("detection"))[0]["name"] == SCENES[0].name
    assert follower.lines("result") == []
    monkeypatch.setattr("sfot.media.recording.STALLED_SECONDS", 0)

    gaps = [gap for name in "ab" for gap in follower.result(name)["gaps"]]
    assert gaps == [{"start": a, "end": b, "reason": "not recorded yet"} for a, b in [(20, 100), (100, 200)]]


def test_a_window_that_the_stream_never_reaches_is_empty(twitch, follower, go_live, vod_folder):
    follower.start("a", vod := go_live(vod_folder, 20), 30, 60)
    follower.settle(vod)
    twitch.go_offline(vod.channel)

    result = follower.result("a")
    assert (result["status"], result["end"], result["video_seconds"]) == ("complete", 30, 20)


def test_a_stuck_or_broken_channel_delays_no_other_and_stops_at_once(twitch, follower, go_live, vod_folder):
    stuck, deleted, sound = (go_live(vod_folder, 60) for _ in range(3))
    twitch.faults.add(path=f"/{stuck.id}/160p10/0.ts", status=None, delay=600)
    twitch.delete_vod(deleted)
    for name, vod in {"stuck": stuck, "deleted": deleted, "sound": sound}.items():
        follower.start(name, vod, 0, 30)

    assert (follower.result("sound")["status"], follower.result("sound")["detections"]) == ("complete", 1)
    assert follower.result("deleted")["error"]["kind"] == "unavailable"
    assert follower.lines("result", "stuck") == []
    follower.send({"stop": "stuck"})
    assert follower.result("stuck")["error"]["kind"] == "stopped"


FAULTS = {
    "no playlist at first": {"path": ".m3u8", "status": 403, "count": 8},
    "playlists fail": {"path": "index-dvr", "status": 503, "count": 30},
    "the legible playlist fails": {"path": "480p10/index", "hang_up": True, "count": 5},
    "segments fail": {"path": ".ts", "status": 503, "count": 7},
    "a segment is late": {"path": "480p10/4", "status": 403, "count": 3},
    "ranges are ignored": {"status": None, "ignore_range": True},
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", FAULTS)
def test_brief_failures_are_ridden_out(twitch, follower, go_live, vod_folder, name):
    vod = go_live(vod_folder, 10)
    if name != "no playlist at first":
        follower.start("a", vod)
        follower.settle(vod)
    fault = twitch.faults.add(**FAULTS[name])
    if name == "no playlist at first":
        follower.start("a", vod)
    follower.grow(vod, 50)
    twitch.go_offline(vod.channel)

    assert (follower.result("a")["status"], fault.hits > 0) == ("complete", True)
    assert [line["name"] for line in follower.lines("detection")] == [scene.name for scene in SCENES]


def test_a_playlist_whose_address_has_expired_is_resolved_again(twitch, follower, go_live, vod_folder):
    follower.start("a", vod := go_live(vod_folder, 10))
    follower.settle(vod)
    vod.mute(0, 10, rename_playlist=True)
    follower.grow(vod, 50)
    twitch.go_offline(vod.channel)

    assert (follower.result("a")["status"], follower.result("a")["detections"]) == ("complete", 2)


def test_a_lasting_failure_is_transient(monkeypatch, twitch, follower, go_live, vod_folder):
    follower.start("a", vod := go_live(vod_folder, 10))
    follower.settle(vod)
    twitch.faults.add(path=".m3u8", status=403)
    monkeypatch.setattr("sfot.media.recording.PATIENCE_SECONDS", 0)

    assert (follower.result("a")["error"]["transient"], follower.result("a")["end"]) == (True, 1800)


def test_a_long_playlist_is_polled_by_its_end_and_the_legible_one_not_at_all(twitch, follower, go_live, runs_folder):
    follower.start("a", vod := go_live(runs_folder, 750), 750)
    follower.settle(vod)
    before = len(twitch.requests(path=".m3u8"))
    follower.grow(vod, 30)

    polls = twitch.requests(path=".m3u8")[before:]
    assert ({request.path.split("/")[2] for request in polls}, max(each.size for each in polls) < 200) == (
        {"160p5"},
        True,
    )


def test_progress_is_told_for_every_task_and_an_idle_video_is_closed(
    monkeypatch, twitch, follower, go_live, vod_folder
):
    monkeypatch.setattr("sfot.following.PROGRESS_SECONDS", 0)
    monkeypatch.setattr("sfot.following.IDLE_SECONDS", 0.01)
    before = set(threading.enumerate())
    follower.start("a", vod := go_live(vod_folder, 10))
    follower.start("b", vod, 1800, 3600)
    wait_for(lambda: follower.lines("progress", "b") and follower.lines("progress", "a")[-1]["position"] == 10)
    follower.send({"stop": "b"})
    follower.send({"stop": "a"})

    wait_for(lambda: not any(thread.name == "source" for thread in set(threading.enumerate()) - before))


def test_the_command_skips_bad_lines_and_stops_every_task_when_its_input_closes(twitch, vod_folder):
    vod = twitch.go_live(twitch.add_channel("live"), vod_folder, started_ago=10)
    tasks = [json.dumps({"id": name, "source": vod.url, "start": 500, "end": 900}).encode() for name in "aab"]
    lines = [b"{", b"\xff", b"[]", b"[" * 2_000_000, b'{"stop": "unknown"}', *tasks]
    done = subprocess.run(COMMAND, input=b"\n".join(lines), env=os.environ | twitch.environment(), capture_output=True)

    results = [(line["chunk"], line["error"]["kind"]) for line in json_lines(done.stdout) if line["type"] == "result"]
    assert (done.returncode, results) == (0, [("a", "stopped"), ("b", "stopped")])
    assert [line["message"].partition(": ")[2] for line in json_lines(done.stderr)] == [
        "not JSON",
        "not JSON",
        "not a JSON object",
        "longer than 1 MB",
        "the id 'a' is in use",
    ]


def test_a_signal_leaves_a_result_for_every_task(twitch, vod_folder):
    vod = twitch.go_live(twitch.add_channel("live"), vod_folder, started_ago=10)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(COMMAND, env=os.environ | twitch.environment(), text=True, **pipes) as worker:
        print(to_line(Task(id="a", source=vod.url, end=1800)), file=worker.stdin, flush=True)
        assert json.loads(worker.stdout.readline())["type"] == "progress"
        worker.terminate()
        (result,) = (line for line in json_lines(worker.stdout.read()) if line["type"] == "result")

    assert (worker.returncode, result["error"]["kind"]) == (143, "stopped")
