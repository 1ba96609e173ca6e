"""What orchestration costs: `python -m benchmarks.orchestration`."""

import argparse
import json
import statistics
import time
from collections.abc import Callable

import dagster as dg

from bazaarghost_dagster.definitions import defs
from bazaarghost_dagster.demo.runs import Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.orchestration.partitions import register_chunks
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control.database import column
from benchmarks.rig import Rig, open_rig, proportional_mb, wait_for

BACKLOG_CHUNKS = 192
SETTLING_SECONDS, IDLE_SECONDS = 120, 600  # long enough to include scheduled runs
_QUIET = """
    select not exists (select from control.streamers where vetted_at is not null and refreshed_at is null)
        and exists (select from dagster.runs)
        and not exists (select from control.unpublished)
        and not exists (select from control.chunks where state <> 'done')
        and not exists (select from dagster.runs where status not in ('SUCCESS', 'FAILURE'))
"""
_CROWD = """
    insert into control.streamers (streamer_id, login, display_name, vetted_at, refresh_at)
    select n, 'streamer' || n, 'Streamer ' || n, now(), now() from generate_series(1, 2000) as n;
    insert into control.vods (vod_id, streamer_id, source, started_at, stage, eligible)
    select 1000000 + n, 1 + floor(2000 * random() ^ 2)::int, 'unused', now() - n * interval '5 minutes', 'planned', true
    from generate_series(1, 12500) as n;
    insert into control.chunks (chunk_key, vod_id, start_second, end_second, lane, state)
    select format('%s_%s_%s', vod_id, to_char(s, 'FM000000'), to_char(s + 1800, 'FM000000')), vod_id, s, s + 1800,
        'backlog', case when vod_id::int % 2 = 0 then 'done' else 'pending' end
    from control.vods, generate_series(0, 12600, 1800) as s;
    analyze
"""


def backlog() -> dict[str, float]:
    """The CPU of everything but the worker, from vetting until the last chunk is published."""
    with open_rig({}) as rig:
        scenes = [Scene(second, f"Player{second}", "gold") for second in range(100, 7200, 237)]
        media = write_vod(rig.folder / "media", 7200, scenes, fps=2).parent
        channels = [rig.twitch.add_channel(f"streamer{number}") for number in range(8)]
        for number in range(BACKLOG_CHUNKS // 4):
            rig.twitch.add_vod(channels[number % len(channels)], media=media)
        rig.start()
        wait_for(lambda: rig.ask(_QUIET), "the first runs", 300)

        def work() -> None:
            rig.vet(channels)
            wait_for(lambda: rig.ask(_QUIET), "the backlog", 3600, every=5)

        wall, used = _used(rig, work)
        chunks = rig.ask("select count(*) from control.chunks where published_at is not null")
        worker = rig.ask("select sum(cpu_seconds) from control.attempts")
    orchestration = sum(used.values()) - worker
    return {
        "chunks": chunks,
        "wall_s": wall,
        "worker_cpu_s_a_chunk": worker / chunks,
        "orchestration_cpu_s_a_chunk": orchestration / chunks,
        "of_which_postgres": used["postgres"] / chunks,
        "orchestration_to_worker": orchestration / worker,
    }


def idle() -> dict[str, float]:
    """`up` and its Postgres, with vetted streamers who have nothing to scan."""
    memory = []

    def watch() -> None:
        for _ in range(IDLE_SECONDS // 10):
            time.sleep(10)
            memory.append(sum(map(proportional_mb, rig.trees().values())))

    with open_rig({}) as rig:
        rig.start()
        rig.vet([rig.twitch.add_channel(f"streamer{number}") for number in range(8)])
        wait_for(lambda: rig.ask(_QUIET), "the first runs", 300)
        time.sleep(SETTLING_SECONDS)
        wall, used = _used(rig, watch)
    return {
        "share_of_a_core": sum(used.values()) / wall,
        "of_which_postgres": used["postgres"] / wall,
        "median_mb": statistics.median(memory),
        "peak_mb": max(memory),
    }


def _used(rig: Rig, action: Callable[[], None]) -> tuple[float, dict[str, float]]:
    began, before = time.monotonic(), rig.cpu_seconds()
    action()
    return time.monotonic() - began, {name: after - before[name] for name, after in rig.cpu_seconds().items()}


def ticks() -> dict[str, float]:
    """Each sensor's tick with 2,000 streamers, 100,000 chunks, 50,000 partition keys and work to start."""
    with open_rig({}) as rig, open_stores(rig.home) as stores, open_instance(rig.home) as instance:
        stores.control.execute(_CROWD)
        done = column(stores.control, "select chunk_key from control.chunks where state = 'done'")
        for first in range(0, len(done), 5000):
            register_chunks(instance, done[first : first + 5000])
        repository, seconds = defs.get_repository_def(), {}
        for sensor in repository.sensor_defs:
            with dg.build_sensor_context(instance, repository_def=repository, resources={"stores": stores}) as context:
                began = time.monotonic()
                sensor.evaluate_tick(context)
                seconds[f"{sensor.name}_s"] = time.monotonic() - began
    return seconds


def main() -> None:
    parts = {"backlog": backlog, "idle": idle, "ticks": ticks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        figures = {key: round(value, 3) if isinstance(value, float) else value for key, value in parts[name]().items()}
        print(json.dumps({name: figures}, indent=1), flush=True)


if __name__ == "__main__":
    main()
