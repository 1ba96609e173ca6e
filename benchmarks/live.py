"""`python -m benchmarks.live`: from a plate's appearing to a follower's message, with many channels live at once."""

import argparse
import json
import re
import statistics
import time
from collections import Counter
from contextlib import suppress

import psutil

from bazaarghost_dagster.demo.runs import Fight, Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import followers
from benchmarks.rig import Rig, open_rig, proportional_mb, wait_for

LAG_SECONDS = 20
# Every fifth fight lasts so long that it is told without its result, as one is whose result cannot be read.
FIGHT_SECONDS, ENDLESS_SECONDS = 25, 160
# In turn, as a name that comes back too soon is held out of search.
_NAMES = ("Marrow", "Quillon", "Teapot", "Biscuit")
# About 15 an hour, as on real streams.
_SCENES = [
    Scene(time, _NAMES[day % 4], "gold", Fight(day, day // 2, "streamer" if day % 2 else "ghost", seconds=seconds))
    for day, time in enumerate(range(70, 2700, 237), start=1)
    for seconds in [ENDLESS_SECONDS if day % 5 == 2 else FIGHT_SECONDS]
]
_ENDLESS_DAY = re.compile(r"day (2|7|12)\b")
_VOD_SECONDS = 2800
_BACKLOG_VODS = 400
_SENT = """
    select coalesce(json_agg(json_build_array(vod_id, slot, extract(epoch from closed_at))), '[]')
    from control.outbox where state = 'sent'
"""
_BACKLOG_CPU = """
    select coalesce(sum(cpu_seconds), 0) from control.attempts join control.chunks using (chunk_key)
    where lane = 'backlog'
"""
_RUNS = "select coalesce(json_agg(pipeline_name), '[]') from dagster.runs"
_FOLLOWED = "select count(distinct vod_id) from control.chunks where lane = 'live' and state = 'running'"


def _delays(rig: Rig, plates: dict[tuple[str, Scene], float]) -> dict[tuple[str, Scene], float]:
    """`plates` holds when each appeared on its stream."""
    return {
        (vod_id, scene): sent_at - appeared
        for sent_vod, slot, sent_at in rig.ask(_SENT)
        for (vod_id, scene), appeared in plates.items()
        if sent_vod == vod_id and abs(scene.time - slot) < 4
    }


def _cpu(rig: Rig) -> dict[str, float]:
    """A backlog's worker that is still running has reported only its finished chunks, which errs against us."""
    used = rig.cpu_seconds()
    [worker] = rig.named("--follow")
    live = {"live_worker": sum(worker.cpu_times()[:4]), "live_run": sum(worker.parent().cpu_times()[:2])}
    return {"all_but_backlog_workers": sum(used.values()) - rig.ask(_BACKLOG_CPU), "postgres": used["postgres"], **live}


def _memory(rig: Rig) -> Counter[str]:
    """In megabytes, by kind of process."""
    used = Counter[str]()
    for process in (process for tree in rig.trees().values() for process in tree):
        with suppress(psutil.Error):
            used["worker" if "sfot" in process.cmdline() else process.name()] += round(proportional_mb([process]))
    return used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, default=50)
    parser.add_argument("--minutes", type=float, default=8, help="how long plates are timed")
    options = parser.parse_args()
    with open_rig({}) as rig:
        twitch = rig.twitch
        twitch.quirks.vod_lag_seconds = LAG_SECONDS
        media = write_vod(rig.folder / "media", _VOD_SECONDS, _SCENES).parent
        live = [twitch.add_channel(f"live{number}") for number in range(options.channels)]
        archive = twitch.add_channel("archive")
        for _ in range(_BACKLOG_VODS):
            twitch.add_vod(archive, media=media)
        rig.start()
        with open_stores(rig.home) as stores:
            follower = followers.enrol(stores.control, "discord", "1")
            for name in _NAMES:
                followers.follow(stores.control, follower, followers.Follow(name, True, None))

        # The streams began at evenly spread moments of the last half hour, so chunks close at their usual rate.
        began = {
            twitch.go_live(channel, media, started_ago=age).id: time.time() - age
            for number, channel in enumerate(live)
            for age in [60 + number * 1500 / len(live)]
        }
        rig.vet([*live, archive])
        wait_for(lambda: rig.ask(_FOLLOWED) == len(live), "the live run", 900, every=3)
        past = [
            (vod_id, scene) for vod_id in began for scene in _SCENES if began[vod_id] + scene.time < time.time() - 180
        ]
        wait_for(lambda: len(_delays(rig, dict.fromkeys(past, 0))) == len(past), "it to catch up", 900, every=3)

        start, cpu_before, runs_before = time.time(), _cpu(rig), Counter(rig.ask(_RUNS))
        appearances = {(vod_id, scene): began[vod_id] + scene.time for vod_id in began for scene in _SCENES}
        plates = {plate: at for plate, at in appearances.items() if 0 <= at - start < options.minutes * 60}
        memory = []

        def have_all_been_told() -> bool:
            memory.append(_memory(rig))
            return len(_delays(rig, plates)) == len(plates)

        wait_for(have_all_been_told, "the messages", options.minutes * 60 + 600, every=5)
        seconds, cpu, delays = time.time() - start, _cpu(rig), _delays(rig, plates)
        decided = [delay for (_, scene), delay in delays.items() if scene.fight.seconds == FIGHT_SECONDS]
        endless = [delay for (_, scene), delay in delays.items() if scene.fight.seconds == ENDLESS_SECONDS]
        lines = [line for message in twitch.discord.messages_to("1") for line in message.splitlines()[1:]]
        figures = {
            "minutes": round(seconds / 60, 1),
            "plates_with_a_result": len(decided),
            "median_s": round(statistics.median(decided)),
            "p95_s": round(statistics.quantiles(decided, n=20)[-1]),
            "plates_without": len(endless),
            "their_worst_s": round(max(endless)),
            "short_fights_told_without_a_result": sum(
                " met " in line and not _ENDLESS_DAY.search(line) for line in lines
            ),
            "cores": {name: round((cpu[name] - cpu_before[name]) / seconds, 3) for name in cpu},
            "median_mb": statistics.median(each.total() for each in memory),
            "peak_mb": max(each.total() for each in memory),
            "at_the_peak": max(memory, key=Counter.total),
            "runs": Counter(rig.ask(_RUNS)) - runs_before,
            "live_chunk_seconds": rig.ask(
                "select avg(end_second - start_second)::float from control.chunks where lane = 'live'"
            ),
            "backlog_left": rig.ask("select count(*) from control.chunks where lane = 'backlog' and state <> 'done'"),
        }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
