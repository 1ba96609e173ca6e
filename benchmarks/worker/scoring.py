"""Runs a scanner on a reel served on loopback, and compares what it printed with the reel's labels."""

import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from sfot.evaluate import same_name
from sfot.vision.verdict import SURE

WITHIN_SECONDS = 3

Line = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """A label and the detection that answers it. Either may be missing."""

    label: Line | None
    found: Line | None

    @property
    def right(self) -> bool:
        if not self.label or not self.found or self.label["state"] != self.found["state"]:
            return False
        covered = self.label["state"] == "partial"
        return same_name(self.label["visible" if covered else "name"], self.found["name"], covered=covered)


@dataclass(frozen=True)
class Trial:
    outcomes: list[Outcome]
    cpu_seconds: float
    peak_mb: float
    fetched_mb: float
    wall_seconds: float


class _Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        server, path = self.server, Path(self.translate_path(self.path))
        time.sleep(server.latency)
        total, asked = path.stat().st_size, re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        is_partial = bool(asked) and server.honours_ranges
        first, end = (int(asked[1]), min(int(asked[2]) + 1, total)) if is_partial else (0, total)
        self.send_response(206 if is_partial else 200)
        if is_partial:
            self.send_header("Content-Range", f"bytes {first}-{end - 1}/{total}")
        self.send_header("Content-Length", str(end - first))
        self.end_headers()
        server.sizes.append(end - first)
        with path.open("rb") as file:
            self.connection.sendfile(file, first, end - first)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def static_files(
    folder: Path, sizes: list[int] | None = None, *, latency: float = 0, honours_ranges: bool = True
) -> Iterator[str]:
    """Serve a folder on loopback, and yield its address. The size of each answer is added to `sizes`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder), bind_and_activate=False) as server:
        server.request_queue_size = 64
        server.server_bind()
        server.server_activate()
        server.sizes, server.latency, server.honours_ranges = [] if sizes is None else sizes, latency, honours_ranges
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def run_trial(reel: Path, command: Sequence[str], **serving: Any) -> Trial:
    """The master playlist's URL is added to `command`."""
    sizes: list[int] = []
    with static_files(reel, sizes, **serving) as url:
        trial = measure([*command, f"{url}/master.m3u8"], json.loads((reel / "labels.json").read_text())["matchups"])
    return replace(trial, fetched_mb=sum(sizes) / 1e6)


def measure(command: Sequence[str], labels: Sequence[Line]) -> Trial:
    """The bytes are those that the scanner says it fetched."""
    began = time.perf_counter()
    scanner = subprocess.Popen(command, stdout=subprocess.PIPE)
    lines = [json.loads(line) for line in scanner.stdout]
    _, status, usage = os.wait4(scanner.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    outcomes = pair_up(labels, [line for line in lines if line["type"] == "detection"])
    fetched = sum(line.get("fetched_bytes", 0) for line in lines)
    return Trial(outcomes, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, fetched / 1e6, seconds)


def pair_up(labels: Sequence[Line], detections: Sequence[Line]) -> list[Outcome]:
    answers: dict[int, Line] = {}
    invented = []
    for found in detections:
        distance, nearest = min((abs(label["start"] - found["time"]), index) for index, label in enumerate(labels))
        if distance <= WITHIN_SECONDS and nearest not in answers:
            answers[nearest] = found
        else:
            invented.append(Outcome(None, found))
    return [Outcome(label, answers.get(index)) for index, label in enumerate(labels)] + invented


def figures(outcomes: Sequence[Outcome]) -> dict[str, str]:
    labelled = [outcome for outcome in outcomes if outcome.label]
    reported = [outcome for outcome in outcomes if outcome.found]
    return {
        "recall": _share([bool(each.found) for each in labelled]),
        "precision": _share([bool(each.label) for each in reported]),
        "names exact": _share([each.right for each in labelled if each.label["state"] == "complete"]),
        "covered or masked right": _share([each.right for each in labelled if each.label["state"] != "complete"]),
        "ranks": _share([each.label["rank"] == each.found["rank"] for each in labelled if each.found]),
        "wrong but sure": f"{sum(not each.right for each in in_band(outcomes, SURE, 2))} of {len(labelled)}",
    }


def clock_figures(outcomes: Sequence[Outcome]) -> dict[str, str]:
    """Shares of all labelled matchups. A result is on time if `decided` is at most 15 s after it shows."""
    pairs = [(each.label, each.found or {}) for each in outcomes if each.label]
    keys = ("day", "wins", "winner")
    delays = [found["decided"] - label["decided"] for label, found in pairs if found.get("decided")]
    return {
        "recall": _share([bool(found) for _, found in pairs]),
        **{key: _share([found.get(key) == label[key] for label, found in pairs]) for key in keys},
        "wrong values": str(sum(found.get(key) not in (None, label[key]) for label, found in pairs for key in keys)),
        "on time": _share([0 <= delay <= 15 for delay in delays]),
    }


def in_band(outcomes: Sequence[Outcome], low: float, high: float) -> list[Outcome]:
    """The names reported as complete whose confidence is in [low, high)."""
    complete = (each for each in outcomes if each.found and each.found["state"] == "complete")
    return [each for each in complete if low <= each.found["confidence"] < high]


def _share(trials: Sequence[bool]) -> str:
    return f"{sum(trials) / len(trials):.3f}" if trials else "-"
