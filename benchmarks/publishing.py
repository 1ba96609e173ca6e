"""Time publishing, and weigh upkeep's memory, on made-up homes of growing size.

    python -m benchmarks.publishing FOLDER [--detections 100000 1000000] [--parts chunks ...]

FOLDER needs about 6 GB for a million detections, nearly all of it plate crops. Homes already filled are used again.
"""

import argparse
import base64
import os
import random
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.demo.double import TwitchDouble
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.scanning.recording import Recorder
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import chunks, leases
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from bazaarghost_dagster.stores.search.database import open_search_database
from benchmarks.publishing_data import CHUNK_SECONDS, CROP_BYTES, FIRST_STREAMER, Shape, catalog, fill
from benchmarks.weighing import weigh
from sfot.records import Detection, Result

REPEATS = 5
CHUNKS_A_VOD, DETECTIONS_A_CHUNK = Shape.chunks_a_vod, Shape.detections_a_chunk
PARTS = ["compaction", "rebuild", "chunks", "comparison", "backup"]
COMMAND = [sys.executable, "-m", "bazaarghost_dagster"]
COMPACT = (
    "from bazaarghost_dagster.base.home import Home; from bazaarghost_dagster.stores import open_stores\n"
    "with open_stores(Home.from_environment()) as stores: stores.lake.compact()"
)


def run(home, *command):
    """Seconds, CPU seconds and peak megabytes of a whole process. Postgres's are not counted."""
    cost = weigh(home, command)
    return cost.seconds, cost.cpu_seconds, cost.peak_mb


def call_directly(stores):
    began, cpu = time.perf_counter(), time.process_time()
    sweep(stores, "requested")
    model_and_publish(stores)
    return time.perf_counter() - began, time.process_time() - cpu, 0


def scan_new_chunk(stores, vod_id, number):
    """Returns a name that only this chunk shows."""
    key = ChunkKey(vod_id, number * CHUNK_SECONDS, (number + 1) * CHUNK_SECONDS)
    chunks.add(stores.control, [key], "live")
    lease = leases.claim(stores.control, [str(key)], "live", "local", 60)
    names = [f"new{os.urandom(4).hex()}" for _ in range(DETECTIONS_A_CHUNK)]
    crop = base64.b64encode(os.urandom(CROP_BYTES)).decode()
    found = [
        Detection(time=key.start + 200 * place, name=name, state="complete", rank="gold", confidence=0.9, evidence=crop)
        for place, name in enumerate(names)
    ]
    result = Result(chunk=str(key), status="complete", source=vod_id, start=key.start, end=key.end, worker_version=1)
    Recorder(stores, lease).record_all([(result, found)])
    leases.release(stores.control, lease.id)
    return names[0]


def new_vod(stores, twitch):
    vod = twitch.add_vod(twitch.add_channel(f"c{os.urandom(4).hex()}"), id=str(random.randrange(10**10, 10**11)))
    catalog(stores, [(vod.id, str(FIRST_STREAMER), datetime.now(UTC) - timedelta(hours=5))], Shape(0))
    return vod


def time_recording(stores, twitch):
    """Mean seconds to lease a chunk and store its results."""
    vod = new_vod(stores, twitch)
    began, cpu = time.perf_counter(), time.process_time()
    for number in range(CHUNKS_A_VOD):
        scan_new_chunk(stores, vod.id, number)
    taken = (time.perf_counter() - began) / CHUNKS_A_VOD, (time.process_time() - cpu) / CHUNKS_A_VOD, 0
    call_directly(stores)
    return taken


def time_new_chunks(stores, twitch):
    """Median seconds from a chunk's being recorded to its being searchable, availability check included."""
    vod = new_vod(stores, twitch)
    ways = {
        "new chunk, plain functions": lambda: call_directly(stores),
        "new chunk, Dagster job in a new process": lambda: run(stores.home, *COMMAND, "publish"),
    }
    taken = {way: [] for way in ways}
    with open_search_database(stores.home, public=True) as search:
        for number, way in enumerate(list(ways) * REPEATS):
            name = scan_new_chunk(stores, vod.id, number)
            taken[way].append(ways[way]())
            assert search.rpc("search_matchups", {"query": name})[0]["name"] == name
    return {way: list(map(statistics.median, zip(*runs, strict=True))) for way, runs in taken.items()}


def measure(folder, detections, twitch, parts):
    home, figures = Home(folder / str(detections), twitch.environment()), {}
    try:
        with open_stores(home) as stores:
            if not stores.control.execute("select from control.vods limit 1").rowcount:
                fill(stores, Shape(detections))
            if "compaction" in parts:
                figures["nightly compaction"] = run(home, sys.executable, "-c", COMPACT)
            if "rebuild" in parts:
                with open_search_database(home) as search:
                    search.rpc("search_database_size")  # the first call migrates
                stores.control.execute("truncate search.vods, search.names cascade; update search.totals set names = 0")
                figures["rebuild into an empty database"] = run(home, *COMMAND, "publish", "--rebuild")
                stores.control.execute("vacuum analyze")
            if "chunks" in parts:
                figures["recording a new chunk"] = time_recording(stores, twitch)
                figures |= time_new_chunks(stores, twitch)
        if "comparison" in parts:
            figures["daily comparison"] = run(home, *COMMAND, "publish", "--rebuild")
        if "backup" in parts:
            figures["backup"] = run(home, *COMMAND, "backup", folder / "backup.zip", "--overwrite")
            (folder / "backup.zip").unlink()
        with open_search_database(home) as search:
            size = search.rpc("search_database_size")
        each = size["disk_bytes"] / size["matchups"]
        print(f"{size['matchups']:,} published: {each:.0f} bytes each in the search database, indexes included")
    finally:
        Cluster(home).stop()
    for name, (seconds, cpu, peak) in figures.items():
        print(f"  {name:42}{seconds:8.2f} s{cpu:8.2f} CPU s" + (f"{peak:7.0f} MB" if peak else ""), flush=True)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--detections", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    print(f"Each detection has a crop of {CROP_BYTES:,} bytes in the lake.")
    with TwitchDouble() as twitch:
        results = [measure(options.folder.resolve(), size, twitch, options.parts) for size in options.detections]
    for name in results[0].keys() & results[-1].keys():
        if name.startswith("new chunk"):
            wall, cpu = (results[-1][name][at] / results[0][name][at] for at in (0, 1))
            print(f"{name}: {wall:.2f}x the time and {cpu:.2f}x the CPU, from the smallest home to the largest")


if __name__ == "__main__":
    main()
