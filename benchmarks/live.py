"""`python -m benchmarks.live`: from a plate's appearing to a follower's message, with many channels live at once."""

import json
import statistics
import time

from bazaarghost_dagster.demo.runs import Fight, Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.pipeline.settings import DEFAULT_LIVE_MINUTES
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import followers
from benchmarks.rig import Rig, open_rig, wait_for

LIVE_CHANNELS = 50
BACKLOG_VODS = 900
VOD_SECONDS = 1500
WINDOW_SECONDS = DEFAULT_LIVE_MINUTES * 60
_NAME = "Marrow"
_SCENES = [
    Scene(time, _NAME, "gold", Fight(day, day // 2, "streamer" if day % 2 else "ghost", seconds=25))
    for day, time in enumerate(range(70, VOD_SECONDS - 60, 127), start=1)
]
_SENT = """
    select coalesce(json_agg(json_build_array(vod_id, slot, extract(epoch from closed_at))), '[]')
    from control.outbox where state = 'sent'
"""
_SCANS = """
    select json_build_object('chunks', count(*), 'cpu_seconds', round(coalesce(sum(cpu_seconds), 0)::numeric, 1))
    from control.attempts join control.chunks using (chunk_key) where lane = '{lane}'
"""


def _delays(rig: Rig, plates: dict[tuple[str, float], float]) -> list[float]:
    """`plates` holds when each appeared, by its VOD and its time in it."""
    return [
        sent_at - appeared
        for vod_id, slot, sent_at in rig.ask(_SENT)
        for (plate_vod, plate_time), appeared in plates.items()
        if plate_vod == vod_id and abs(plate_time - slot) < 4
    ]


def main() -> None:
    with open_rig({}) as rig:
        twitch = rig.twitch
        media = write_vod(rig.folder / "media", VOD_SECONDS, _SCENES).parent
        live = [twitch.add_channel(f"live{number}") for number in range(LIVE_CHANNELS)]
        archive = twitch.add_channel("archive")
        for _ in range(BACKLOG_VODS):
            twitch.add_vod(archive, media=media)
        rig.start()
        with open_stores(rig.home) as stores:
            follower = followers.enrol(stores.control, "discord", "1")
            followers.follow(stores.control, follower, followers.Follow(_NAME, True, None))
        rig.vet([*live, archive])

        # Their windows end at evenly spread moments, and the plates of one whole window's length are timed.
        began, cpu_before, plates = time.time(), rig.cpu_seconds(), {}
        for number, channel in enumerate(live):
            age = number * WINDOW_SECONDS / LIVE_CHANNELS
            vod = twitch.go_live(channel, media, started_ago=age)
            assert vod
            coming = [scene.time for scene in _SCENES if 0 <= scene.time - age < WINDOW_SECONDS]
            plates |= {(vod.id, plate): began - age + plate for plate in coming}
        wait_for(lambda: len(_delays(rig, plates)) == len(plates), "the messages", 1200, every=5)

        seconds, cpu, delays = time.time() - began, rig.cpu_seconds(), _delays(rig, plates)
        scans = {lane: rig.ask(_SCANS.format(lane=lane)) for lane in ("live", "backlog")}
        all_cpu = sum(cpu.values()) - sum(cpu_before.values())
        figures = {
            "plates": len(delays),
            "median_minutes": round(statistics.median(delays) / 60, 2),
            "worst_minutes": round(max(delays) / 60, 2),
            "run_minutes": round(seconds / 60, 1),
            "scans": scans,
            "backlog_left": rig.ask("select count(*) from control.chunks where lane = 'backlog' and state <> 'done'"),
            "cores_in_all": round(all_cpu / seconds, 2),
            "cores_for_live_scans": round(
                scans["live"]["cpu_seconds"] / scans["live"]["chunks"] * LIVE_CHANNELS / WINDOW_SECONDS, 2
            ),
            "cores_outside_scans": round((all_cpu - sum(lane["cpu_seconds"] for lane in scans.values())) / seconds, 2),
            "live_partitions_a_day": LIVE_CHANNELS * 86_400 // WINDOW_SECONDS,
        }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
