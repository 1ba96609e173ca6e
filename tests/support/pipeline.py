"""Drive the pipeline: through its real commands, or through its plain functions with made-up worker results."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.segments import find_segments
from bazaarghost_dagster.pipeline.catalog.vods import list_vods
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.pipeline.scanning.recording import Recorder
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import chunks, leases, streamers
from bazaarghost_dagster.stores.search.database import open_search_database
from sfot import WORKER_VERSION
from sfot.records import Detection, Result

BAZAARGHOST = [sys.executable, "-m", "bazaarghost_dagster"]


@pytest.fixture
def stores(home, twitch, no_pauses):
    """The stores of a fresh home whose Twitch is the double."""
    home.values.update(twitch.environment())
    with open_stores(home) as opened:
        yield opened


def command(home, *arguments, status=0):
    finished = subprocess.run(
        [*BAZAARGHOST, *map(str, arguments)], env=home.child_environment(), capture_output=True, text=True, check=False
    )
    assert finished.returncode == status, finished.stderr
    assert "Traceback" not in finished.stderr
    return finished


def search_json(home, *arguments):
    return json.loads(command(home, "search", "--json", *arguments).stdout)


def published_matchups(home, vod_id):
    with open_search_database(home) as search:
        return search.rpc("vod_matchups", {"id": vod_id})


def vet(stores, *channels):
    for streamer in vetting.resolve(stores, [channel.login for channel in channels]).values():
        streamers.vet(stores.control, streamer.streamer_id)


def catalog(stores):
    """List every vetted streamer and plan their VODs. Returns the new chunks' keys."""
    list_vods(stores, streamers.vetted_ids(stores.control))
    find_segments(stores)
    return sorted(map(str, plan_chunks(stores)))


def seen(time, name, rank="gold", **fields):
    defaults = {"state": "complete" if name else "masked", "confidence": 0.95}
    return Detection(time=time, name=name, rank=rank, **defaults | fields)


def result_for(key, **fields):
    chunk = ChunkKey.parse(key)
    status = "failed" if fields.get("error") else "gaps" if fields.get("gaps") else "complete"
    defaults = {"source": chunk.vod_id, "start": chunk.start, "end": chunk.end, "worker_version": WORKER_VERSION}
    return Result(chunk=key, status=status, **defaults | fields)


def attempt(stores, key, *detections, **fields):
    """Record an attempt at a pending chunk, as if a worker had printed these."""
    lease = leases.claim(stores.control, [key], "backlog", "local", 60)
    try:
        return Recorder(stores, lease).record(result_for(key, **fields), detections)
    finally:
        leases.release(stores.control, lease.id)


def finish(stores, key, *detections, **fields):
    """Like `attempt`, whatever the chunk's state."""
    requeue(stores.control, [key])
    return attempt(stores, key, *detections, **fields)


def due_chunks(stores, limit=999):
    return chunks.next_due(stores.control, limit, stores.home.settings(SchedulingSettings).max_attempts)


def row_of(stores, table, **where):
    ((name, value),) = where.items()
    return stores.control.execute(f"select * from control.{table} where {name} = %s", [value]).fetchone()


def seconds_from_now(moment):
    return (moment - datetime.now(UTC)).total_seconds()


def eventually(condition, what, seconds=360):
    """Wait for a true value and return it. The limit only ends a hang; it is no measure of speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.25)
    return value


def let_time_pass(stores, seconds):
    ago = {"ago": timedelta(seconds=seconds)}
    stores.control.execute(
        "update control.streamers "
        "set vetted_at = vetted_at - %(ago)s, refresh_at = refresh_at - %(ago)s, listed_at = listed_at - %(ago)s",
        ago,
    )
    query = "update control.vods set window_due_at = window_due_at - %(ago)s, grown_at = grown_at - %(ago)s"
    stores.control.execute(query, ago)
