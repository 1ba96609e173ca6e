"""Time every command, console page, site route and Dagster job on a made-up home, and on one ten times its size.

    python -m benchmarks.interfaces FOLDER [--only PATTERN] [--scales 1 10]

FOLDER needs about 5 GB. Homes already filled are used again. A small action that grows with the home is flagged.
The exit status is 1 if a row failed.
"""

import argparse
import json
import random
import re
import shlex
import sys
import time
import traceback
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil

from bazaarghost_dagster.apps.console import app as console
from bazaarghost_dagster.apps.site import app as site
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.demo.double import TwitchDouble
from bazaarghost_dagster.orchestration import housekeeping, jobs
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.pipeline.health.accuracy import judge_found_fights
from bazaarghost_dagster.pipeline.health.alerts.watching import watch
from bazaarghost_dagster.pipeline.health.figures import keep_figures
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import vods
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from bazaarghost_dagster.stores.search.database import open_search_database
from benchmarks.interfaces import asking, rows
from benchmarks.interfaces.subjects import Subjects
from benchmarks.weighing import Cost, weigh

# Noise, and deeper indexes, stay under both: so many times the cost, and so much more of it.
GROWTH, NOTICEABLE = 1.5, {"cpu_seconds": 0.1, "written_mb": 1}
# Published links name the double's port, so with another one every VOD is sent again.
PORT = 18_350
SETTINGS = {"BAZAARGHOST_SEARCHES_PER_SECOND": "0", "BAZAARGHOST_BACKUP_KEEP": "1"}

# The pauses between its calls to Twitch cost nothing, and would last three minutes.
RUN_SWEEP = """
import runpy
from bazaarghost_dagster.platforms import base
base.PACE_SECONDS = 0
runpy.run_module("bazaarghost_dagster", run_name="__main__")
"""
RUN_JOB = """
import json, sys
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.running import open_jobs
with open_jobs(Home.from_environment()) as pipeline:
    pipeline.run(sys.argv[1], json.loads(sys.argv[2]))
"""
JOB_CONFIGS = {
    jobs.PUBLISH: jobs.publish_config(),
    jobs.SWEEP: jobs.publish_config("due"),
    jobs.BACKFILL: {"ops": {"backfill": {"config": {"video": Subjects.playable_vod}}}},
}


def postgres_seconds(home):
    server = psutil.Process(int((home.path / "postgres/data/postmaster.pid").read_text().split()[0]))
    others = [each.info for each in psutil.process_iter(["ppid", "cpu_times"])]
    return sum(server.cpu_times()[:4]) + sum(
        sum(each["cpu_times"][:2]) for each in others if each["ppid"] == server.pid
    )


def as_process(subjects, row, *arguments):
    subjects.make_ready(row)
    subjects.publish()  # or the row would pay for what its subjects, and earlier rows, have changed
    before = postgres_seconds(home := subjects.stores.home)
    cost = weigh(home, [sys.executable, *arguments])
    return replace(cost, cpu_seconds=cost.cpu_seconds + max(0, postgres_seconds(home) - before))


def as_call(home, make_work, check=lambda _: None):
    """After a first call, as in a server or a run. Its memory is what Python allocates, in a third."""
    check(make_work()())
    work, process, database = make_work(), psutil.Process(), postgres_seconds(home)
    began, cpu, written = time.perf_counter(), time.process_time(), process.io_counters().write_bytes
    outcome = work()
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    written, database = process.io_counters().write_bytes - written, max(0, postgres_seconds(home) - database)
    check(outcome)
    work = make_work()
    tracemalloc.start()
    try:
        work()
        return Cost(seconds, cpu + database, tracemalloc.get_traced_memory()[1] / 1e6, written / 1e6)
    finally:
        tracemalloc.stop()


def weigh_command(subjects, row):
    words = [word.format_map(subjects) for word in shlex.split(rows.words_of(row))]
    start = ["-c", RUN_SWEEP] if words == ["sweep"] else ["-m", "bazaarghost_dagster"]
    return as_process(subjects, row, *start, *words)


def weigh_job(subjects, row):
    job = rows.words_of(row)
    return as_process(subjects, row, "-c", RUN_JOB, job, json.dumps(JOB_CONFIGS.get(job)))


def weigh_request(subjects, app, row):
    def make_request():
        if row.startswith("POST"):
            subjects.put_back()
        subjects.make_ready(row)
        request = asking.request_for(app, row, subjects)
        subjects.publish()
        return request

    return as_call(subjects.stores.home, make_request, partial(asking.check, app))


def weigh_housekeeping(home):
    """Without credentials it does not ask who is live, which is the job `poll_streams`."""
    home = replace(home, values={key: value for key, value in home.values.items() if key != "TWITCH_CLIENT_ID"})
    with open_instance(home) as instance:
        duties = [*(duty for _, duty in housekeeping.duties(home, instance)), partial(watch, home)]
        return as_call(home, lambda: lambda: [duty() for duty in duties])


def prepare(stores):
    model_and_publish(stores, everything=True)
    stores.control.execute("vacuum analyze")
    stores.lake.compact()  # as each night, which also undoes what an earlier run gathered in a few files
    keep_figures(stores.home, stores.control)  # as `up` does
    with open_warehouse(stores) as session:
        judge_found_fights(stores.control, session)


def interfaces(subjects, search, is_wanted):
    """Yields the name of each, and the call that weighs it."""
    home, control = subjects.stores.home, subjects.control
    servers = {"console": (console.create_app(home), rows.CONSOLE), "site": (site.create_app(home, search), rows.SITE)}
    for kind, (app, requests) in servers.items():
        yield from ((f"{kind} {row}", partial(weigh_request, subjects, app, row)) for row in requests)
        subjects.put_back()
    yield "storing one rescanned chunk", partial(as_call, home, lambda: subjects.store_a_rescan)
    if any(map(is_wanted, rows.PRUNING)):
        gone = random.Random(2).sample(sorted(set(vods.all_ids(control)) - {subjects.playable_vod}), rows.PRUNED_VIDEOS)
        subjects.set_available(gone, "unavailable")
        yield from ((name, partial(weigh_command, subjects, row)) for name, row in rows.PRUNING.items())
        subjects.set_available(gone, "available")
    yield f"job {rows.HOUSEKEEPING}, one round of its duties", partial(weigh_housekeeping, home)
    yield from ((f"job {row}", partial(weigh_job, subjects, row)) for row in rows.JOBS)
    subjects.put_back()
    keep_figures(home, control)
    yield from ((f"bazaarghost {row}", partial(weigh_command, subjects, row)) for row in rows.COMMANDS)
    subjects.put_back()
    subjects.publish()


def weigh_all(named_weighings, scale):
    """The cost of each, or None if it failed."""
    costs = {}
    for name, weighing in named_weighings:
        try:
            costs[name] = weighing()
            print(f"{scale}x {costs[name].cpu_seconds:6.2f} CPU s  {name}", file=sys.stderr)
        except Exception:
            costs[name] = None
            print(f"{scale}x FAILED {name}\n{traceback.format_exc(-1)}", file=sys.stderr)
    return costs


def measure(folder, scale, pattern):
    is_wanted = re.compile(pattern).search
    # Apart for each scale, or one home's backup would be restored over the other.
    (files := folder / f"{scale}-files").mkdir(parents=True, exist_ok=True)
    with TwitchDouble(free_port(PORT)) as twitch:
        addresses = twitch.environment() | twitch.messaging_environment() | {"BAZAARGHOST_SITE_URL": twitch.base_url}
        home = Home(folder / str(scale), addresses | SETTINGS)
        try:
            with open_stores(home) as stores, open_search_database(home, public=True) as search:
                subjects = Subjects(stores, twitch, files, scale)
                subjects.put_back()  # after a run that was cut short
                prepare(stores)
                every = interfaces(subjects, search, is_wanted)
                return weigh_all(((name, weighing) for name, weighing in every if is_wanted(name)), scale)
        finally:
            Cluster(home).stop()


def growth(name, small, large):
    pairs = {measure: (getattr(small, measure), getattr(large, measure)) for measure in NOTICEABLE}
    grown = [measure for measure, (a, b) in pairs.items() if b > GROWTH * a and b - a > NOTICEABLE[measure]]
    return f"GROWS: {', '.join(grown)}" if grown and not name.endswith("*") else ""


def report(results):
    """Prints the table of the first and the last scale, and returns the exit status."""
    print(f"{'CPU s':>14}{'ratio':>7}{'peak MB':>12}{'written MB':>16}")
    by_scale = list(results.values())
    for name in by_scale[0]:
        if failed := [f"{scale}x" for scale, costs in results.items() if not costs[name]]:
            print(f"{'FAILED at ' + ', '.join(failed):>49}  {name}")
            continue
        a, b = by_scale[0][name], by_scale[-1][name]
        cpu = f"{a.cpu_seconds:7.2f}{b.cpu_seconds:7.2f}{b.cpu_seconds / max(a.cpu_seconds, 0.001):7.1f}"
        sizes = f"{a.peak_mb:6.0f}{b.peak_mb:6.0f}{a.written_mb:8.1f}{b.written_mb:8.1f}"
        print(f"{cpu}{sizes}  {name}  {growth(name, a, b)}".rstrip())
    for name, reason in rows.NOT_TIMED.items():
        print(f"{'not timed':>49}  {name}: {reason}")
    return int(any(None in costs.values() for costs in by_scale))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression for their names")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    options = parser.parse_args()
    sys.exit(report({scale: measure(options.folder.resolve(), scale, options.only) for scale in options.scales}))


if __name__ == "__main__":
    main()
