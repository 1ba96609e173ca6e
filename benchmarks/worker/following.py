"""`python -m benchmarks.worker.following`: one warm worker follows many live channels in real time.

Needs BAZAARGHOST_FOOTAGE. Each VOD is already ten hours long, and goes on with a reel at Twitch's bit rates.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from bazaarghost_dagster.demo.double import TwitchDouble
from benchmarks.worker.conditions import RUN_CONDITIONS
from benchmarks.worker.encoding import FULL_RATE, SEGMENT_SECONDS
from benchmarks.worker.reels import Plan, write_reel
from benchmarks.worker.scoring import WITHIN_SECONDS, Line
from sfot.records import Task, to_line

SEED, MATCHUPS, SPACING, FIGHT_SECONDS = 401, 4, 130, 25
EARLIER_SECONDS, LAG_SECONDS = 36_000, 20
WARM_UP_SECONDS, RUN_SECONDS, LAST_PLATE_SECONDS = 40, 300, 180


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.worker.following", description=__doc__)
    parser.add_argument("--channels", type=int, default=50)
    parser.add_argument("--condition", choices=RUN_CONDITIONS, default="480p and 160p")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the reel here, and reuse it")
    arguments = parser.parse_args()
    condition = RUN_CONDITIONS[arguments.condition]
    plan = Plan(SEED, MATCHUPS, SPACING, FULL_RATE, condition, has_runs=True, fight_seconds=FIGHT_SECONDS)
    with tempfile.TemporaryDirectory() as scratch:
        reel = write_reel(arguments.keep or Path(scratch, "reel"), Path(os.environ["BAZAARGHOST_FOOTAGE"]), plan)
        labels = json.loads((reel / "labels.json").read_text())["matchups"]
        print(json.dumps(_measure(_ten_hours_in(reel, Path(scratch, "vod")), labels, arguments.channels), indent=1))


def _ten_hours_in(reel: Path, folder: Path) -> Path:
    """The hours before the reel repeat its first segment, which has no plate."""
    earlier = "".join(f"#EXTINF:10.000,\nold.ts?{index}\n" for index in range(EARLIER_SECONDS // SEGMENT_SECONDS))
    for playlist in reel.glob("*/*.m3u8"):
        (rendition := folder / playlist.parent.name).mkdir(parents=True)
        (rendition / "old.ts").symlink_to(playlist.with_name("0.ts").resolve())
        for segment in playlist.parent.glob("*.ts"):
            (rendition / segment.name).symlink_to(segment.resolve())
        text = playlist.read_text().replace(":VOD", ":EVENT").replace("#EXTINF", f"{earlier}#EXTINF", 1)
        (rendition / playlist.name).write_text(text)
    (folder / "master.m3u8").write_text((reel / "master.m3u8").read_text())
    return folder


def _measure(media: Path, labels: list[Line], channels: int) -> dict[str, float]:
    with TwitchDouble() as twitch:
        twitch.quirks.vod_lag_seconds = LAG_SECONDS
        command = [sys.executable, "-m", "sfot", "run", "--chunks", "-", "--follow"]
        environment = os.environ | twitch.environment()
        worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True)
        lines: list[Line] = []
        reading = threading.Thread(
            target=lambda: lines.extend(json.loads(x) | {"at": time.time()} for x in worker.stdout)
        )
        reading.start()
        began, plates = time.time(), []
        for number in range(channels):
            age = number * SPACING / channels  # so that the fights are spread evenly
            vod = twitch.go_live(twitch.add_channel(f"live{number}"), media, started_ago=EARLIER_SECONDS + age)
            task = Task(id=vod.id, source=vod.url, start=EARLIER_SECONDS, end=EARLIER_SECONDS + 1800)
            print(to_line(task), file=worker.stdin, flush=True)
            coming = (label for label in labels if 0 <= label["start"] - age < LAST_PLATE_SECONDS)
            plates += [label | {"chunk": vod.id, "at": began - age + label["start"]} for label in coming]
        process = psutil.Process(worker.pid)
        time.sleep(WARM_UP_SECONDS)
        warm_up = sum(process.cpu_times()[:4])
        time.sleep(RUN_SECONDS - WARM_UP_SECONDS)
        cpu, tesseract = sum(process.cpu_times()[:4]) - warm_up, sum(process.cpu_times()[2:4])
        worker.stdin.close()
        worker.wait()
        reading.join()
    told = [(plate, found) for plate in plates if (found := [line for line in lines if _answers(line, plate)])]
    delays = [found[0]["at"] - plate["at"] for plate, found in told]
    results = [line for line in lines if line["type"] == "result"]
    return {
        "plates": len(plates),
        "told": len(told),
        "right winner in the first line": sum(found[0]["winner"] == plate["winner"] for plate, found in told),
        "told again": sum(len(found) > 1 for _, found in told),
        "median seconds": round(statistics.median(delays), 1),
        "95th percentile": round(statistics.quantiles(delays, n=20)[-1], 1),
        "CPU seconds of the warm-up": round(warm_up, 1),
        "share of a core after it": round(cpu / (RUN_SECONDS - WARM_UP_SECONDS), 3),
        "CPU seconds of Tesseract": round(tesseract, 1),
        "peak MB": max(result["peak_rss_mb"] for result in results),
        "MB fetched": round(sum(result["fetched_bytes"] for result in results) / 1e6),
    }


def _answers(line: Line, plate: Line) -> bool:
    is_its_detection = line["type"] == "detection" and line["chunk"] == plate["chunk"]
    return is_its_detection and abs(line["time"] - EARLIER_SECONDS - plate["start"]) <= WITHIN_SECONDS


if __name__ == "__main__":
    main()
