"""Time every command, console page, site route and Dagster job on a made-up home, and on one ten times its size.

    python -m benchmarks.interfaces FOLDER [--only PATTERN] [--scales 1 10]

FOLDER needs about 4 GB. Homes already filled are used again. A small action that grows with the home is flagged.
"""

import argparse
import asyncio
import base64
import os
import random
import re
import shlex
import subprocess
import sys
import time
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import httpx
import psutil

from bazaarghost_dagster.apps.console import app as console
from bazaarghost_dagster.apps.site import app as site
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import AvailabilityCheck
from bazaarghost_dagster.cli.main import cli
from bazaarghost_dagster.demo.double import TwitchDouble
from bazaarghost_dagster.pipeline.health.accuracy import judge_found_fights
from bazaarghost_dagster.pipeline.health.figures import keep_figures
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.scanning import backlog
from bazaarghost_dagster.pipeline.scanning.recording import Recorder
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import leases, unpublished, vods
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from bazaarghost_dagster.stores.search.database import open_search_database
from benchmarks.publishing_data import CROP_BYTES, FIRST_STREAMER, FIRST_VOD, Shape, fill
from benchmarks.weighing import Cost, weigh
from sfot import WORKER_VERSION
from sfot.records import Detection, Result

COMMAND = [sys.executable, "-m", "bazaarghost_dagster"]
PRUNED_VIDEOS = 50
# Noise, and deeper indexes, stay under both: so many times the cost, and so much more of it.
GROWTH, NOTICEABLE = 1.5, {"cpu_seconds": 0.1, "written_mb": 1}

# A star marks those whose job is the whole home. Each undoes or repeats what the ones before it did.
COMMANDS = """
    --help
    status
    search {name}
    search {name} --all *
    correct {matchup} Corrected
    correct {matchup} --undo
    remove {matchup}
    remove {matchup} --undo
    hide player {name} --yes
    hide player {name} --undo
    hide video {vod}
    hide video {vod} --undo
    held list
    reports list
    pause
    resume
    streamers set {streamer} --priority 0
    streamers list *
    streamers queue
    backfill --dry-run --streamer {streamer}
    backfill --dry-run *
    rescan --dry-run {vod}
    rescan --dry-run *
    retry --dry-run
    notify
    publish
    check *
    cards list
    sql "from matchups where vod_id = '{vod}'"
    sql "from card_win_rates" *
    db migrate
    dagster run list
    site build {files}/site
    repair --dry-run *
    prune --dry-run --keep 0 *
    backup {files}/backup.zip --overwrite *
    restore {files}/backup.zip --overwrite *
    hide player NeverFought --yes
    restore --overwrite {files}/backup.zip *
    hide player NeverFought --undo
    publish --rebuild *
"""
# These serve until they are stopped, or cost what their input or the outside service does. `import` follows the prune.
NOT_TIMED = {"up", "down", "demo", "serve", "console", "ingest", "discord", "import", "review", "sweep", "doctor"}
JOBS = """
    publish_changes
    notify_followers
    add_video
    preview_streamers
    refresh_cards
    compact_lake
    poll_streams *
    reconcile_subscriptions *
    discover_streamers *
    refresh_catalog *
    measure_accuracy *
    tidy_history *
    tidy_lake *
    cap_archive *
"""
RUN_JOB = """
import sys
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.running import open_jobs
from bazaarghost_dagster.orchestration import jobs
with open_jobs(Home.from_environment()) as pipeline:
    pipeline.run(sys.argv[1], jobs.publish_config() if sys.argv[1] == jobs.PUBLISH else None)
"""
CONSOLE_PAGES = """
    /
    /streamers
    /streamers/{streamer}
    /vetting
    /chunks
    /chunks?q={vod}
    /accuracy
    /accuracy?streamer={streamer}
    /accuracy/review/random
    /accuracy/review/doubtful
    /patch
    /cards
    /reports
"""
SITE_ROUTES = """
    /
    /?q={name}
    /?player={name}
    /share?matchup={matchup}
    /preview.png?matchup={matchup}
    /feed.atom?name={name}
    /matchups.csv?player={name}
    /sitemap.xml *
    /healthz
    /rest/v1/rpc/search_matchups?query={name}
    /rest/v1/rpc/suggest_names?query={name}
    /rest/v1/rpc/latest_matchups
    /rest/v1/rpc/get_matchup?id={matchup}
    /rest/v1/rpc/vod_matchups?id={vod}
    /rest/v1/rpc/get_player?name={name}
    /rest/v1/rpc/get_streamer?streamer={streamer}
    /rest/v1/rpc/streamer_vods?streamer={streamer}
    /rest/v1/rpc/list_streamers
    /rest/v1/rpc/site_totals
"""


def listed(text):
    return [line.strip() for line in text.strip().splitlines()]


def prepare(stores, twitch, scale):
    """1x is 160 streamers, 1,000 VODs, 10,000 chunks and 30,000 matchups."""
    control, shape = stores.control, Shape(30_000 * scale, 160 * scale, chunks_a_vod=10, detections_a_chunk=3)
    if not vods.all_ids(control):
        fill(stores, shape)
        control.execute("update control.streamers set vetted_at = now(), refreshed_at = now(), listed_at = now()")
    model_and_publish(stores, everything=True)  # also in a filled home, whose links name the last double's port
    control.execute("vacuum analyze")
    stores.lake.compact()  # as each night, which also undoes what an earlier run gathered in a few files
    channels = {
        each.id: each for n in range(shape.streamers) for each in [twitch.add_channel(f"ch{FIRST_STREAMER + n}")]
    }
    for vod in vods.read(control, vods.all_ids(control)).values():
        twitch.add_vod(
            channels[vod.streamer_id], id=vod.vod_id, duration=vod.duration, created_at=vod.started_at, title=vod.title
        )


def postgres_seconds(home):
    server = psutil.Process(int((home.path / "postgres/data/postmaster.pid").read_text().split()[0]))
    others = [each.info for each in psutil.process_iter(["ppid", "cpu_times"])]
    return sum(server.cpu_times()[:4]) + sum(
        sum(each["cpu_times"][:2]) for each in others if each["ppid"] == server.pid
    )


def as_process(home, *command):
    before, cost = postgres_seconds(home), weigh(home, command)
    return replace(cost, cpu_seconds=cost.cpu_seconds + max(0, postgres_seconds(home) - before))


def as_call(home, work):
    """After a first call, as in a server or a run. Its memory is what Python allocates, in a third."""
    work()
    process, database = psutil.Process(), postgres_seconds(home)
    began, cpu, written = time.perf_counter(), time.process_time(), process.io_counters().write_bytes
    work()
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    written, database = process.io_counters().write_bytes - written, max(0, postgres_seconds(home) - database)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Cost(seconds, cpu + database, peak / 1e6, written / 1e6)


def get(app, path):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    asyncio.run(client.get(path)).raise_for_status()


def store_a_rescan(stores):
    """The same names, with new crops, in a video that has hardly been rescanned before."""
    scan = random.choice(stores.lake.scans.read([vod_id := str(FIRST_VOD + random.randrange(1000))]))
    backlog.requeue(stores.control, [str(scan.key)])
    lease = leases.claim(stores.control, [str(scan.key)], "backlog", "local", 60)
    crop = base64.b64encode(os.urandom(CROP_BYTES)).decode()
    found = [
        Detection(**{k: v for k, v in vars(each).items() if k != "slot"} | {"evidence": crop}) for each in scan.matchups
    ]
    where = {"chunk": str(scan.key), "source": vod_id, "start": scan.key.start, "end": scan.key.end}
    Recorder(stores, lease).record_all([(Result(status="complete", worker_version=WORKER_VERSION, **where), found)])
    leases.release(stores.control, lease.id)


def set_available(stores, vod_ids, state):
    stores.lake.checks.append(AvailabilityCheck(each, datetime.now(UTC), state, "Made up.") for each in vod_ids)
    unpublished.mark(stores.control, vod_ids, urgent=False)
    model_and_publish(stores)


def interfaces(stores, search, files, is_wanted):
    """Yields the name of each, and the call that weighs it."""
    home, vod_id = stores.home, str(FIRST_VOD + 500)
    found = next(
        each for scan in stores.lake.scans.read([vod_id]) for each in scan.matchups if each.state == "complete"
    )
    subjects = {"vod": vod_id, "matchup": f"{vod_id}-{found.slot}", "name": found.name}
    subjects |= {"streamer": FIRST_STREAMER, "files": files}
    servers = {
        "console": (console.create_app(home), CONSOLE_PAGES),
        "site": (site.create_app(home, search), SITE_ROUTES),
    }
    keep_figures(home, stores.control)  # as `up` does
    with open_warehouse(stores) as session:
        judge_found_fights(stores.control, session)
    for kind, (app, paths) in servers.items():
        for path in listed(paths):
            yield f"{kind} {path}", partial(as_call, home, partial(get, app, path.split()[0].format(**subjects)))
    yield "storing one rescanned chunk", partial(as_call, home, partial(store_a_rescan, stores))
    model_and_publish(stores)
    if is_wanted(name := f"prune of {PRUNED_VIDEOS} videos"):
        gone = random.Random(2).sample(sorted(vods.all_ids(stores.control)), PRUNED_VIDEOS)
        set_available(stores, gone, "unavailable")
        yield name, partial(as_process, home, *COMMAND, "prune", "--keep", "0", "--to", files / "exports")
        yield f"import after the {name}", partial(as_process, home, *COMMAND, "import", max(files.glob("exports/*")))
        set_available(stores, gone, "available")
    for job in listed(JOBS):
        yield f"job {job}", partial(as_process, home, sys.executable, "-c", RUN_JOB, job.split()[0])
    model_and_publish(stores)  # what the jobs have changed
    keep_figures(home, stores.control)
    for line in listed(COMMANDS):
        arguments = [word.format(**subjects) for word in shlex.split(line.removesuffix(" *"))]
        yield f"bazaarghost {line}", partial(as_process, home, *COMMAND, *arguments)


def measure(folder, scale, pattern):
    costs, is_wanted = {}, re.compile(pattern).search
    # Apart for each scale, or one home's backup would be restored over the other.
    (files := folder / f"{scale}-files").mkdir(parents=True, exist_ok=True)
    with TwitchDouble() as twitch:
        home = Home(folder / str(scale), twitch.environment() | {"BAZAARGHOST_SEARCHES_PER_SECOND": "0"})
        try:
            with open_stores(home) as stores, open_search_database(home, public=True) as search:
                prepare(stores, twitch, scale)
                for name, weighing in interfaces(stores, search, files, is_wanted):
                    try:
                        if is_wanted(name):
                            costs[name] = weighing()
                            print(f"{scale}x {costs[name].cpu_seconds:6.2f} CPU s  {name}", file=sys.stderr)
                    except (subprocess.CalledProcessError, httpx.HTTPError) as error:
                        print(f"{scale}x FAILED {name}: {str(error)[-80:]}", file=sys.stderr)
        finally:
            Cluster(home).stop()
    return costs


def growth(name, small, large):
    pairs = {measure: (getattr(small, measure), getattr(large, measure)) for measure in NOTICEABLE}
    grown = [measure for measure, (a, b) in pairs.items() if b > GROWTH * a and b - a > NOTICEABLE[measure]]
    return f"GROWS: {', '.join(grown)}" if grown and not name.endswith("*") else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression for their names")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    options = parser.parse_args()
    results = [measure(options.folder.resolve(), scale, options.only) for scale in options.scales]
    print(f"{'':60}{'CPU s':>14}{'ratio':>7}{'peak MB':>12}{'written MB':>16}")
    for name in (name for name in results[0] if name in results[-1]):
        a, b = results[0][name], results[-1][name]
        cpu = f"{a.cpu_seconds:7.2f}{b.cpu_seconds:7.2f}{b.cpu_seconds / max(a.cpu_seconds, 0.001):7.1f}"
        print(
            f"{name:60}{cpu}{a.peak_mb:6.0f}{b.peak_mb:6.0f}{a.written_mb:8.1f}{b.written_mb:8.1f} {growth(name, a, b)}"
        )
    timed = {line.split()[0] for line in listed(COMMANDS)}
    if missing := sorted(set(cli.list_commands(None)) - timed - NOT_TIMED):
        print(f"Commands that this benchmark does not know: {', '.join(missing)}")


if __name__ == "__main__":
    main()
