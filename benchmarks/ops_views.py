"""Time the ops views, the console's pages and one round of the alerts over a made-up history.

Run from the top of the checkout: python -m benchmarks.ops_views [--chunks N]
"""

import argparse
import asyncio
import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx

from bazaarghost_dagster.apps.console.app import create_app
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.health.alerts.conditions import YIELD_JUDGED
from bazaarghost_dagster.pipeline.health.alerts.watching import watch
from bazaarghost_dagster.pipeline.health.figures import keep_figures
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import column, open_control
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from benchmarks.weighing import weigh

CHUNKS_PER_VOD = 8
REPEATS = 5
# All of it falls in the last 30 days, which is the most that the views can be made to read.
HISTORY = """
    select setseed(0.5);
    insert into control.streamers (streamer_id, login, display_name, vetted_at, last_seen_at)
    select n, 'streamer' || n, 'Streamer' || n, now(), now() from generate_series(1, {streamers}) as n;

    insert into control.vods (vod_id, streamer_id, source, started_at, stage, eligible)
    select 2900000000 + n, 1 + n % {streamers}, 'https://www.twitch.tv/videos/' || 2900000000 + n,
        now() - interval '5 hours' - random() * interval '29 days', 'planned', true
    from generate_series(1, {vods}) as n;

    insert into control.chunks (
        chunk_key, vod_id, start_second, end_second, lane, state, planned_at, not_before, progress_at, scanned_at,
        published_at, matchups, mean_confidence, gap_seconds, worker_load, worker_version
    )
    select vod_id || to_char(second, '"_"FM000000') || to_char(second + 1800, '"_"FM000000'), vod_id, second,
        second + 1800, case when vod_id::bigint % 3 = 0 then 'live' else 'backlog' end, 'done', at, at, at, at,
        at + (20 + 200 * random() ^ 4) * interval '1 second', 3 + 5 * random(), 0.92 + 0.07 * random(), 0,
        0.5 + random(), 1
    from control.vods, generate_series(0, 1800 * ({per_vod} - 1), 1800) as second,
        lateral (select started_at + (second + 1930) * interval '1 second' as at) as scanned;

    update control.chunks set state = 'pending', scanned_at = null, published_at = null, matchups = null
    where lane = 'backlog' and random() < 0.15;

    insert into control.attempts (
        chunk_key, runner, finished_at, outcome, error_kind, error_message, wall_seconds, cpu_seconds, fetched_bytes,
        peak_rss_mb
    )
    select chunk_key, 'local', scanned_at, 'complete', null, null, 5 + 12 * random() ^ 5, 4 + random(), 8e7,
        190 + 40 * random() ^ 3
    from control.chunks where state = 'done'
    union all
    select chunk_key, 'local', scanned_at, 'failed', 'network', 'The segment timed out.', 60, 1, 0, 150
    from control.chunks where state = 'done' and random() < 0.03
    order by 3;
    analyze;
"""


def fill(control, chunks, streamers):
    control.execute(HISTORY.format(streamers=streamers, vods=chunks // CHUNKS_PER_VOD, per_vod=CHUNKS_PER_VOD))


def median_seconds(work):
    seconds = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def measure(home, control):
    def read(query):
        control.execute(query).fetchall()

    def watch_with_yield():
        key_values.forget(control, YIELD_JUDGED)
        watch(home)

    key_values.note(control, DAEMON_HEARTBEAT)
    keep_figures(home, control)  # as `up` does
    client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(home)), base_url="http://localhost")
    views = column(control, "select viewname from pg_views where schemaname = 'ops' order by 1")
    work = {"one pass over the chunks": partial(read, "select sum(matchups) from control.chunks")}
    work |= {f"ops.{view}": partial(read, f"select count(each.*) from ops.{view} as each") for view in views}
    for path in ("/", "/streamers", "/streamers/1", "/chunks"):
        work[f"GET {path}"] = lambda path=path: asyncio.run(client.get(path)).raise_for_status()
    work["status"] = partial(weigh, home, [sys.executable, "-m", "bazaarghost_dagster", "status"])
    work |= {"alerts": partial(watch, home), "alerts, judging yield": watch_with_yield}
    return {name: median_seconds(each) for name, each in work.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, default=100_000)
    parser.add_argument("--streamers", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder), {"BAZAARGHOST_POSTGRES_BIN": os.environ.get("BAZAARGHOST_POSTGRES_BIN", "")})
        try:
            with open_control(home) as control:
                fill(control, arguments.chunks, arguments.streamers)
                timings = measure(home, control)
        finally:
            Cluster(home).stop()
    unit = next(iter(timings.values()))
    for name, seconds in timings.items():
        print(f"{name:<34}{seconds * 1000:8.0f} ms {seconds / unit:7.1f} x")


if __name__ == "__main__":
    main()
