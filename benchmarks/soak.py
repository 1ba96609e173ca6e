"""`python -m benchmarks.soak`: `up` through faults and losses. Fails unless every matchup is found once."""

import json
import random
import shutil
import signal
import statistics
import time
from contextlib import suppress

import psutil

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.demo.double import Vod
from bazaarghost_dagster.demo.runs import Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.lake.tables import DETECTIONS
from bazaarghost_dagster.stores.search.database import open_search_database
from benchmarks.rig import Rig, open_rig, proportional_mb

STREAMERS = 20
VODS_EACH = 2
LIVE_STREAMS = 4
VOD_SECONDS = 2400
CHUNKS = (STREAMERS * VODS_EACH + LIVE_STREAMS) * VOD_SECONDS // 300
LIMIT_SECONDS = 3600
_NAMES = (
    *("Marrow", "pixel_fox7", "Quillon", "SaltyBiscuit", "xiaoyu88", "Tin.Teapot", "Straggler"),
    *("Vesper", "Tavern", "Copper42", "DuskHeron", "bramble", "Kettle7", "Nettle"),
)
_HIDDEN = "Quillon"
_SETTINGS = {
    "BAZAARGHOST_WINDOW_MINUTES": "5",
    "BAZAARGHOST_RETRY_SECONDS": "5",
    "BAZAARGHOST_LIVE_POLL_SECONDS": "60",
    "BAZAARGHOST_PUBLISH_DELAY_SECONDS": "120",
}
_WAITING = """
    select exists (select from control.unpublished) or exists (select from control.check_requests)
        or exists (select from control.chunks where state <> 'done')
"""
_SEARCHABLE = "select count(*) from search.matchups"
_ALERTED = "select true from control.incidents where key = 'lake_damaged' and closed_at is null"
_FAULTS = (
    ("api.twitch.tv", 401, 0.02),
    ("api.twitch.tv", 429, 0.03),
    ("api.twitch.tv", 503, 0.05),
    ("gql.twitch.tv", 500, 0.05),
    ("usher.ttvnw.net", 503, 0.05),
    ("cdn.example", 502, 0.005),
    ("cdn.example", 403, 0.001),
)


def _scenes(seed: int) -> list[Scene]:
    """Some begin within two seconds of a chunk's edge."""
    rng = random.Random(seed)
    times = [line + offset for line in range(300, VOD_SECONDS, 300) for offset in (-150, rng.uniform(-2, 2))]
    # Each once, as a name that comes back often is held out of search.
    names, ranks = iter(_NAMES), ["bronze", "gold", "legend"]
    return [Scene(round(time, 1), next(names), rng.choice(ranks)) for time in times]


def _kill_daemon(rig: Rig) -> None:
    """With its code server, runs and workers."""
    for parent in rig.named("daemon") + rig.named("code-server") + rig.named("run"):
        for process in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _kill_worker(rig: Rig) -> None:
    for worker in rig.named("sfot"):
        worker.kill()


def _lose_a_lake_file(rig: Rig) -> None:
    """Search must keep every row until the operator repairs it."""
    with open_stores(rig.home) as stores:
        max(stores.lake.folder(DETECTIONS).files(), key=lambda path: path.stat().st_size).unlink()
    before = rig.ask(_SEARCHABLE)
    if not rig.run("publish", "--rebuild", check=False).returncode or not rig.ask(_ALERTED):
        raise SystemExit("The loss of a file went unnoticed.")
    print(rig.run("repair").stdout)
    if rig.ask(_SEARCHABLE) < before:
        raise SystemExit("The loss of a file reached search.")


def _back_up_then_hide(rig: Rig) -> None:
    rig.run("backup", str(rig.folder / "backup.zip"))
    rig.run("hide", "player", _HIDDEN)


def _lose_postgres_and_restore(rig: Rig) -> None:
    rig.stop()
    shutil.rmtree(rig.home.path / "postgres")
    print(rig.run("restore", str(rig.folder / "backup.zip")).stdout)
    rig.start()


def _resident_mb(rig: Rig) -> float:
    """Postgres and the services that live as long as `up`. Runs and workers come and go."""
    trees = rig.trees()
    passing = {process.pid for word in ("sfot", "run") for process in rig.named(word)}
    return proportional_mb([process for tree in trees.values() for process in tree if process.pid not in passing])


def _compare(rig: Rig, expected: dict[str, list[Scene]]) -> dict[str, int]:
    missed = extra = misread = 0
    with open_search_database(rig.home) as search:
        for vod_id, scenes in expected.items():
            found = search.rpc("vod_matchups", {"id": vod_id})
            # A hidden player's matchup that is shown is left over, and so counts as false.
            for scene in (scene for scene in scenes if scene.name != _HIDDEN):
                match = next((row for row in found if abs(row["time"] - scene.time) <= 3), None)
                if match is None:
                    missed += 1
                    print(f"Missed {scene} in {vod_id}.")
                else:
                    misread += match["name"] != scene.name
                    found.remove(match)
            extra += len(found)
    return {
        "matchups": sum(map(len, expected.values())),
        "hidden": sum(scene.name == _HIDDEN for scenes in expected.values() for scene in scenes),
        "missed": missed,
        "doubled_or_false": extra,
        "misread": misread,
    }


def main() -> None:
    with open_rig(_SETTINGS) as rig:
        twitch, expected = rig.twitch, {}
        media = [
            (write_vod(rig.folder / f"media{seed}", VOD_SECONDS, _scenes(seed), seed=seed).parent) for seed in range(4)
        ]

        def expect(vod: Vod, seed: int) -> None:
            expected[vod.id] = _scenes(seed)

        twitch.clock.freeze()
        channels = [twitch.add_channel(f"streamer{number}") for number in range(STREAMERS)]
        for number in range(STREAMERS * VODS_EACH):
            expect(twitch.add_vod(channels[number % STREAMERS], media=media[number % 4]), number % 4)
        rig.start()
        rig.vet(channels)
        faults = [twitch.faults.add(host=h, status=s, rate=r, seed=seed) for seed, (h, s, r) in enumerate(_FAULTS)]
        twitch.eventsub.duplicate_rate = twitch.eventsub.loss_rate = twitch.eventsub.reorder_rate = 0.3

        def go_live() -> None:
            for seed, channel in enumerate(channels[:LIVE_STREAMS]):
                expect(twitch.go_live(channel, media=media[seed], started_ago=1100), seed)

        def go_offline() -> None:
            twitch.clock.advance(VOD_SECONDS - 1100)
            for channel in channels[:LIVE_STREAMS]:
                twitch.go_offline(channel)

        # By the share of chunks done.
        events = [
            (0.1, go_live),
            (0.2, lambda: _kill_worker(rig)),
            (0.3, lambda: rig.postgres().send_signal(signal.SIGQUIT)),
            (0.45, lambda: _kill_daemon(rig)),
            (0.55, go_offline),
            (0.6, lambda: _back_up_then_hide(rig)),
            (0.7, lambda: _lose_postgres_and_restore(rig)),
            (0.75, lambda: _lose_a_lake_file(rig)),
        ]
        began, memory, peak = time.monotonic(), [], 0.0
        while time.monotonic() - began < LIMIT_SECONDS:
            time.sleep(3)
            with suppress(TransientError, psutil.Error, OSError):
                done = rig.ask("select count(*) from control.chunks where state = 'done'")
                memory.append(_resident_mb(rig))
                peak = max(peak, sum(map(proportional_mb, rig.trees().values())))
                if events and done >= events[0][0] * CHUNKS:
                    events.pop(0)[1]()
                elif done >= CHUNKS and not rig.ask(_WAITING):
                    break
        quarter = len(memory) // 4
        figures = {
            "minutes": round((time.monotonic() - began) / 60, 1),
            "chunks": rig.ask("select count(*) from control.chunks where state = 'done'"),
            "faults_served": sum(fault.hits for fault in faults),
            "attempts_repeated": rig.ask("select count(*) from control.attempts where outcome <> 'complete'"),
            **_compare(rig, expected),
            "resident_mb_by_quarter": [round(statistics.median(memory[n * quarter :][:quarter])) for n in range(4)],
            "peak_mb_with_runs_and_workers": round(peak),
        }
    print(json.dumps(figures, indent=1))
    if figures["missed"] or figures["doubled_or_false"] or figures["chunks"] < CHUNKS:
        raise SystemExit("The soak failed.")


if __name__ == "__main__":
    main()
