"""Rows for the ops views, a webhook that takes alerts, and a console to click through."""

import html
import itertools
import json
import re
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
import uvicorn

from bazaarghost_dagster.apps.console.app import create_app
from bazaarghost_dagster.base import ports
from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import open_control

WEBHOOK_TOKEN = "s3cr3t-t0ken"
_vod_ids = itertools.count(1000)


@pytest.fixture
def control(home):
    home.values["BAZAARGHOST_MIN_FREE_DISK_MB"] = "0"
    with open_control(home) as connection:
        yield connection


def ago(**length):
    return datetime.now(UTC) - timedelta(**length)


def insert(control, table, **row):
    places = ", ".join(["%s"] * len(row))
    control.execute(f"insert into control.{table} ({', '.join(row)}) values ({places})", list(row.values()))


def add_streamer(control, streamer_id="1", name="Lantern", **row):
    row = {"vetted_at": ago(days=30), "login": name.lower()} | row
    insert(control, "streamers", streamer_id=streamer_id, display_name=name, **row)
    return streamer_id


def add_chunks(control, streamer_id, amount=1, *, started_at=None, **row):
    """A VOD of `amount` half-hour chunks. Returns their keys."""
    vod_id, started_at = str(next(_vod_ids)), started_at or ago(days=1)
    insert(control, "vods", vod_id=vod_id, streamer_id=streamer_id, source=vod_id, started_at=started_at)
    keys = [ChunkKey(vod_id, 1800 * index, 1800 * (index + 1)) for index in range(amount)]
    for key in keys:
        span = {"vod_id": vod_id, "start_second": key.start, "end_second": key.end}
        insert(control, "chunks", chunk_key=str(key), **span, **{"lane": "backlog"} | row)
    return [str(key) for key in keys]


def add_scanned(control, streamer_id, *, days_ago, matchups, amount=6, confidence=0.95, **row):
    """Each chunk holds `matchups`."""
    results = {"matchups": matchups, "mean_confidence": confidence if matchups else None, "scanned_at": ago(hours=1)}
    return add_chunks(control, streamer_id, amount, started_at=ago(days=days_ago), state="done", **results | row)


def add_attempts(control, keys, error_kind=None, **row):
    outcome = (
        {"outcome": "failed", "error_message": f"A {error_kind} error."} if error_kind else {"outcome": "complete"}
    )
    for key in keys:
        insert(control, "attempts", chunk_key=key, error_kind=error_kind, **{"runner": "local", **outcome} | row)


def backdate_fact(control, key, **length):
    key_values.note(control, key)
    control.execute(
        "update control.facts set noted_at = %s where key = %s",
        [ago(**length), key],
    )


class Channel(ThreadingHTTPServer):
    """Takes posts as a chat service's webhook does. `status` makes it refuse them."""

    def __init__(self):
        super().__init__((ports.LOOPBACK, 0), _ChannelHandler)
        self.url = f"http://{ports.LOOPBACK}:{self.server_port}/api/webhooks/1/{WEBHOOK_TOKEN}"
        self.posts = []
        self.status = None

    @property
    def headlines(self):
        return [re.match(r"\*\*Bazaar Ghost\. (.*)\*\*", post["content"])[1] for post in self.posts]


class _ChannelHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        post = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status or (204 if post.get("content") else 400)
        if status == 204:
            self.server.posts.append(post)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def channel(home):
    with Channel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        home.values["BAZAARGHOST_ALERT_WEBHOOK_URL"] = server.url
        yield server
        server.shutdown()


@contextmanager
def served(app):
    """Serve an app from a thread of this process, and yield its address."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
    with ports.listen(0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        url = f"http://{ports.LOOPBACK}:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


class Console(httpx.Client):
    def token(self):
        return re.search(r'name="token" value="(.+?)"', self.get("/streamers").text)[1]

    def press(self, action, **fields):
        """Post a form as its button would, and return the notice on the page that follows."""
        page = self.post(f"/actions/{action}", data={"token": self.token(), "back": "/streamers", **fields})
        return html.unescape(re.search(r'<p id="notice"[^>]*>(.*?)</p>', page.text)[1])

    def words(self, path):
        """A page's text, without its markup."""
        return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", self.get(path).raise_for_status().text)).split())


@contextmanager
def open_console(home, **options):
    options = {"follow_redirects": True, "trust_env": False, "verify": False, "timeout": 60} | options
    with served(create_app(home)) as url, Console(base_url=url, **options) as client:
        yield client


@pytest.fixture
def console(home):
    with open_console(home) as client:
        yield client
