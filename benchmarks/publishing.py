"""Time publishing, and weigh upkeep's memory, on made-up homes of growing size.

    python benchmarks/publishing.py FOLDER [--detections 100000 1000000] [--parts chunks ...]

FOLDER needs about 6 GB for a million detections, nearly all of it plate crops. Homes already filled are used again.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from publishing_data import CHUNK_SECONDS, CROP_BYTES, DETECTIONS_A_CHUNK, catalog, fill

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Span
from bazaarghost_dagster.demo.double import TwitchDouble
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog.chunks import add_chunks
from bazaarghost_dagster.pipeline.publishing.publisher import publish
from bazaarghost_dagster.pipeline.scanning import leases
from bazaarghost_dagster.pipeline.scanning.recording import Recorder
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.tables import SCANS
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from bazaarghost_dagster.stores.search.database import open_search_database
from sfot.records import Detection, Result

REPEATS = 5
PARTS = ["compaction", "rebuild", "chunks", "comparison", "backup"]
COMMAND = [sys.executable, "-m", "bazaarghost_dagster"]
# A process started from this one would report this one's memory as its peak, so a small one stands between.
WEIGH = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "use = resource.getrusage(resource.RUSAGE_CHILDREN); print(use.ru_utime + use.ru_stime, use.ru_maxrss)"
)
COMPACT = (
    "from bazaarghost_dagster.base.home import Home; from bazaarghost_dagster.stores.lake import compaction, store;"
    "compaction.compact_all(store.Lake(Home.from_environment()))"
)


def run(home, *command):
    """Seconds, CPU seconds and peak megabytes of a whole process. Postgres's are not counted."""
    began = time.perf_counter()
    use = subprocess.check_output([sys.executable, "-c", WEIGH, *map(str, command)], env=home.child_environment())
    cpu, kilobytes = map(float, use.split())
    return time.perf_counter() - began, cpu, kilobytes / 1024


def call_directly(stores):
    began, cpu = time.perf_counter(), time.process_time()
    sweep(stores, "requested")
    publish(stores)
    return time.perf_counter() - began, time.process_time() - cpu, 0


def scan_new_chunk(stores, vod_id, number):
    """Returns a name that only this chunk shows."""
    span = Span(number * CHUNK_SECONDS, (number + 1) * CHUNK_SECONDS)
    [key] = add_chunks(stores.control, vod_id, [span], CHUNK_SECONDS, "live")
    lease = leases.grant(stores.control, [str(key)], "live", "local", 60)
    names = [f"new{os.urandom(4).hex()}" for _ in range(DETECTIONS_A_CHUNK)]
    found = [
        Detection(time=span.start + 200 * place, name=name, state="complete", rank="gold", confidence=0.9)
        for place, name in enumerate(names)
    ]
    result = Result(chunk=str(key), status="complete", source=vod_id, start=span.start, end=span.end, worker_version=1)
    Recorder(stores, lease).record(result, found)
    leases.release(stores.control, lease.id)
    return names[0]


def time_new_chunks(stores, twitch):
    """Median seconds from a chunk's being recorded to its being searchable, availability check included."""
    vod = twitch.add_vod(twitch.add_channel(f"c{os.urandom(4).hex()}"), id=str(random.randrange(10**10, 10**11)))
    catalog(stores, [(vod.id, "0", datetime.now(UTC) - timedelta(hours=5))])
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
                fill(stores, detections)
            if "compaction" in parts:
                # Replacing a row here and there makes it rewrite every file.
                some = column(stores.control, "select vod_id from control.vods order by md5(vod_id) limit 300")
                stores.lake.write(SCANS, stores.lake.read(SCANS, some))
                figures["compaction of every file"] = run(home, sys.executable, "-c", COMPACT)
            if "rebuild" in parts:
                with open_search_database(home) as search:
                    search.rpc("search_database_size")  # the first call migrates
                stores.control.execute("truncate search.vods, search.names cascade; update search.totals set names = 0")
                figures["rebuild into an empty database"] = run(home, *COMMAND, "publish", "--rebuild")
                stores.control.execute("vacuum analyze")
            if "chunks" in parts:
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
