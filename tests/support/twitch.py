"""Fixtures around the Twitch double. Import the ones a test module needs."""

import fcntl
import os
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from bazaarghost_dagster.demo.double import TwitchDouble
from bazaarghost_dagster.demo.double.control import EVENTSUB_SECRET
from bazaarghost_dagster.demo.runs import Fight, Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.platforms import base
from bazaarghost_dagster.platforms.twitch import calls
from bazaarghost_dagster.platforms.twitch.eventsub import Rejected, verify
from bazaarghost_dagster.platforms.twitch.helix import Helix
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings

SCENES = [Scene(12, "Marrow", "gold"), Scene(41, "pixel_fox7", "silver")]


@pytest.fixture
def twitch():
    with TwitchDouble() as double:
        yield double


@pytest.fixture(scope="session")
def vod_folder(tmp_path_factory):
    """60 s in the renditions 160p10 and 480p10, showing `SCENES`. Shared: don't change it."""
    return drawn_once(tmp_path_factory, "shared-vod", 60, SCENES, heights=(160, 480), fps=10)


@pytest.fixture
def no_pauses(monkeypatch):
    """In this process, the clients retry and the probes go on without waiting."""
    monkeypatch.setattr(calls, "RETRY_PAUSE_SECONDS", 0)
    monkeypatch.setattr(base, "PACE_SECONDS", 0)


def settings_for(double, **keys):
    return TwitchSettings.read({**double.environment(), **keys})


@pytest.fixture
def helix(twitch, no_pauses):
    with Helix(settings_for(twitch)) as client:
        yield client


@pytest.fixture
def raw(twitch):
    """A bare HTTP client on the double: `raw.get("/<host>/<path>")`."""
    with httpx.Client(base_url=twitch.base_url, trust_env=False, verify=False) as client:
        yield client


class Webhook(HTTPServer):
    """A callback that verifies as the product does, and lists what it accepted in `received`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _WebhookHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/eventsub"
        self.secrets = [EVENTSUB_SECRET]
        self.received = []

    def of_kind(self, kind):
        return [delivery for delivery in self.received if delivery.kind == kind]


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            delivery = verify(dict(self.headers), body, self.server.secrets, datetime.now(UTC))
            self.server.received.append(delivery)
            status, answer = 200, delivery.challenge or ""
        except Rejected as rejection:
            status, answer = rejection.status, rejection.reason
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


RUNS = [
    Scene(67.3, "Winner", "gold", Fight(4, 3, "streamer")),
    Scene(188.6, "Loser", "gold", Fight(5, 4, "ghost", seconds=31)),
    Scene(311, "CutAway", "gold", Fight(6, 4, None, prestige=15)),
    Scene(405, "TenthWin", "gold", Fight(12, 9, "streamer", prestige=1, seconds=17)),
    Scene(523, "FirstDay", "gold", Fight(1, 0, "ghost")),
    Scene(620, "CutAgain", "gold", Fight(2, 0, None, prestige=19)),
    Scene(718, "RunEnder", "gold", Fight(11, 6, "ghost", prestige=1)),
]
# Its first plate comes while the clock stands at an early hour, as it might in some mode of the game.
ODD_RUN = [Scene(74, "OutOfHours", "gold"), Scene(190, "OnTime", "gold", Fight(4, 3, "streamer"))]


def drawn_once(tmp_path_factory, name, seconds, scenes, *, heights=(160, 360), fps=5):
    """The folder does the remembering, for xdist's workers and for each module that imports its own fixture."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "master.m3u8").exists():
            write_vod(folder, seconds, scenes, heights=heights, fps=fps)
    return folder


@pytest.fixture(scope="session")
def runs_folder(tmp_path_factory):
    """800 s showing `RUNS`, with the clock. Shared: don't change it."""
    return drawn_once(tmp_path_factory, "runs", 800, RUNS)


@pytest.fixture(scope="session")
def odd_run_folder(tmp_path_factory):
    return drawn_once(tmp_path_factory, "odd-run", 240, ODD_RUN)
