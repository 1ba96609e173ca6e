"""Runs a scanner on a reel served on loopback, and compares what it printed with the reel's labels."""

import json
import os
import subprocess
import threading
from collections.abc import Sequence
from dataclasses import dataclass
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


class _Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def copyfile(self, source: Any, outputfile: Any) -> None:
        self.server.sizes.append(os.fstat(source.fileno()).st_size)
        super().copyfile(source, outputfile)

    def log_message(self, *_: object) -> None:
        pass


def run_trial(reel: Path, command: Sequence[str]) -> Trial:
    """The master playlist's URL is added to `command`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=reel)) as server:
        server.sizes = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/master.m3u8"
        scanner = subprocess.Popen([*command, url], stdout=subprocess.PIPE)
        lines = [json.loads(line) for line in scanner.stdout]
        _, status, usage = os.wait4(scanner.pid, 0)
        server.shutdown()
    if status:
        raise SystemExit(f"{command[0]} failed on {reel}")
    labels = json.loads((reel / "labels.json").read_text())["matchups"]
    outcomes = pair_up(labels, [line for line in lines if line["type"] == "detection"])
    return Trial(outcomes, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, sum(server.sizes) / 1e6)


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


def in_band(outcomes: Sequence[Outcome], low: float, high: float) -> list[Outcome]:
    """The names reported as complete whose confidence is in [low, high)."""
    complete = (each for each in outcomes if each.found and each.found["state"] == "complete")
    return [each for each in complete if low <= each.found["confidence"] < high]


def _share(trials: Sequence[bool]) -> str:
    return f"{sum(trials) / len(trials):.3f}" if trials else "-"
