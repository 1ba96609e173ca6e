"""`python -m benchmarks.importing`: the CPU and memory that it takes to bring over the earlier system's index."""

import csv
import json
import random
import resource
import string
import time
from collections.abc import Iterable
from pathlib import Path

from benchmarks.rig import Rig, open_rig

STREAMERS, VODS, DETECTIONS_EACH = 300, 3_000, 20
VOD_SECONDS = 4 * 3600


def _write(path: Path, headings: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([headings.split(), *rows])


def _timed(rig: Rig, *arguments: str) -> dict[str, object]:
    def cpu() -> tuple[float, float]:
        postgres = sum(sum(each.cpu_times()[:4]) for each in (rig.postgres(), *rig.postgres().children()))
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), postgres

    before, began = cpu(), time.monotonic()
    printed = rig.run("import", *arguments).stdout
    command, postgres = (round(after - earlier, 1) for after, earlier in zip(cpu(), before, strict=True))
    return {
        "command_cpu_s": command,
        "postgres_cpu_s": postgres,
        "peak_mb": round(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000),
        "wall_s": round(time.monotonic() - began),
        "said": printed,
    }


def main() -> None:
    rng = random.Random(1)
    with open_rig({}) as rig:
        folder, twitch = rig.folder, rig.twitch
        channels = [twitch.add_channel(f"streamer{number}") for number in range(STREAMERS)]
        vods = [twitch.add_vod(channels[number % STREAMERS], duration=VOD_SECONDS) for number in range(VODS)]
        for vod in vods[::3]:
            twitch.delete_vod(vod)
        names = ["".join(rng.choices(string.ascii_letters, k=9)) for _ in range(20_000)]
        _write(folder / "streamers.csv", "id login processing_enabled", ([c.id, c.login, "t"] for c in channels))
        _write(
            folder / "vods.csv",
            "id streamer_id source_id duration_seconds published_at status",
            ([number, v.channel.id, v.id, VOD_SECONDS, v.created_at, "completed"] for number, v in enumerate(vods)),
        )
        _write(
            folder / "detections.csv",
            "vod_id username rank frame_time_seconds confidence",
            (
                [vod, rng.choice(names), "gold", 60 + 700 * at, 0.95]
                for vod in range(VODS)
                for at in range(DETECTIONS_EACH)
            ),
        )
        rig.run("db", "migrate")
        print(json.dumps({"first": _timed(rig, str(folder)), "again": _timed(rig, str(folder))}, indent=1))


if __name__ == "__main__":
    main()
