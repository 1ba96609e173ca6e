"""Discover and preview many channels of the double, a tenth of them troublesome, then vet the good ones in Chromium.

python -m benchmarks.vetting [--channels 1500] [--good-share 0.05] [--reel FOLDER]

The drawn VODs are far smaller than Twitch's. For bytes, give `--reel` a folder with a master.m3u8 at Twitch's bit
rates: every good channel then plays it, each from another point.
"""

import argparse
import random
import shutil
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import cycle, islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil
from playwright.sync_api import sync_playwright

from bazaarghost_dagster.apps.console.app import create_app
from bazaarghost_dagster.demo.double import BAZAAR, CHATTING
from bazaarghost_dagster.pipeline.catalog import preview_queue
from bazaarghost_dagster.pipeline.catalog.streamers import discover
from bazaarghost_dagster.platforms import base
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import streamers
from benchmarks.rig import Rig, open_rig
from benchmarks.vetting_videos import KINDS, write_kind
from sfot.samples import Verdict
from tests.support.ops import served

_SECONDS = 1800
_CHROMIUM_OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
_NO_VODS, _SUBSCRIBERS_ONLY = "no VODs", "subscribers only"
_EXPECTED = KINDS | {_NO_VODS: Verdict.NO_VODS, _SUBSCRIBERS_ONLY: Verdict.NO_VODS}


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, default=1500)
    parser.add_argument("--good-share", type=float, default=0.05, help="besides the troublesome, the rest have no VODs")
    parser.add_argument("--troublesome-share", type=float, default=0.1)
    parser.add_argument("--reel", type=Path, help="what the good channels play")
    parser.add_argument("--videos", type=Path, help="keep the drawn VODs here, for the next run")
    parser.add_argument("--screenshot", type=Path, help="of the queue")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting")
    arguments = parser.parse_args()
    settings = {"BAZAARGHOST_MIN_FREE_DISK_MB": "0"} | dict(each.split("=", 1) for each in arguments.set)
    with open_rig(settings) as rig, open_stores(rig.home) as stores:
        kinds = _add_channels(rig, arguments)
        discover(stores)
        costs = _preview_all(rig, stores)
        _report(stores, kinds, costs)
        clicks = _vet_in_a_browser(rig, arguments.screenshot)
        vetted = Counter(kinds[each] for each in streamers.vetted_ids(stores.control))
        print(f"Vetted in {clicks} clicks: {dict(vetted)}")


def _add_channels(rig: Rig, arguments: argparse.Namespace) -> dict[str, str]:
    """Returns each one's kind, by id. All are live, so that they are discovered, and those with VODs have 1 to 14."""
    dice, troubles = random.Random(1), [kind for kind in _EXPECTED if kind not in ("good", _NO_VODS)]
    mix = ["good"] * round(arguments.channels * arguments.good_share)
    mix += islice(cycle(troubles), round(arguments.channels * arguments.troublesome_share))
    mix += [_NO_VODS] * (arguments.channels - len(mix))
    dice.shuffle(mix)
    kinds = {}
    for number, kind in enumerate(mix):
        channel = rig.twitch.add_channel(f"channel_{number}", broadcaster_type="partner")
        rig.twitch.go_live(channel, store_vod=False)
        kinds[channel.id] = kind
        # The game begins at another second in each, so that channels of a kind give different samples.
        chapters = [(0, CHATTING), (dice.randint(1, 500), BAZAAR)]
        for day in range(0 if kind == _NO_VODS else dice.randint(1, 14)):
            rig.twitch.add_vod(
                channel,
                _media(rig, "good" if kind == _SUBSCRIBERS_ONLY else kind, arguments),
                chapters=chapters,
                created_at=rig.twitch.clock.now() - timedelta(days=day + 1),
                subscriber_only=kind == _SUBSCRIBERS_ONLY,
            )
    return kinds


def _media(rig: Rig, kind: str, arguments: argparse.Namespace) -> Path:
    if kind == "good" and arguments.reel:
        return Path(arguments.reel)
    folder: Path = (arguments.videos or rig.folder) / kind.replace(" ", "-").replace("'", "")
    seed = list(KINDS).index(kind)
    return folder if (folder / "master.m3u8").exists() else write_kind(folder, kind, _SECONDS, seed=seed, fps=5)


def _preview_all(rig: Rig, stores: Stores) -> dict[str, Cost]:
    """As the asset does, batch after batch, but without the pauses that spare Twitch's rate limit."""
    costs, try_one, postgres = {}, preview_queue._try, rig.postgres()

    def cpu_seconds() -> float:
        """Of this thread, the worker and Postgres. The double's threads are left out."""
        workers = [each for each in psutil.Process().children() if "sfot" in each.cmdline()]
        return time.thread_time() + sum(sum(each.cpu_times()[:2]) for each in (*workers, backend))

    def measured(stores: Stores, streamer_id: str, *others: Any) -> str | None:
        began, last = cpu_seconds(), rig.twitch.requests()[-1]
        verdict = try_one(stores, streamer_id, *others)
        spent = cpu_seconds() - began
        answers = takewhile(lambda each: each is not last, reversed(rig.twitch.requests()))
        costs[streamer_id] = Cost(spent, sum(each.size for each in answers) / 1e6)
        return verdict

    (backend,) = (each for each in postgres.children() if each.pid == stores.control.info.backend_pid)
    with patch.object(preview_queue, "_try", measured), patch.object(base, "PACE_SECONDS", 0):
        batches = 0
        while preview_queue.make_due_previews(stores).total():
            batches += 1
    print(f"Batches: {batches}")
    return costs


def _report(stores: Stores, kinds: dict[str, str], costs: dict[str, Cost]) -> None:
    by_kind = defaultdict(list)
    for each in streamers.find(stores.control):
        by_kind[kinds[each.streamer_id]].append(each)
    print("| Kind | Channels | Verdicts | CPU s: median; worst | MB: median; worst |\n| --- | --- | --- | --- | --- |")
    for kind in filter(by_kind.get, _EXPECTED):
        verdicts = Counter(each.verdict or each.preview_problem for each in by_kind[kind]).most_common()
        figures = zip(*(costs[each.streamer_id] for each in by_kind[kind]), strict=True)
        cells = [kind, len(by_kind[kind]), ", ".join(f"{amount} {verdict}" for verdict, amount in verdicts)]
        print("|", " | ".join(map(str, [*cells, *_median_and_worst(figures)])), "|")
    print(f"In all: {sum(cost.cpu_seconds for cost in costs.values()):.0f} CPU s")


def _median_and_worst(figures: Iterator[tuple[float, ...]]) -> list[str]:
    return [f"{statistics.median(values):.2f}; {max(values):.2f}" for values in figures]


def _vet_in_a_browser(rig: Rig, screenshot: Path | None) -> int:
    """Returns the clicks, from the console's list of streamers."""
    with served(create_app(rig.home)) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_CHROMIUM_OFFLINE)
        page = browser.new_page(viewport={"width": 1280, "height": 1400})
        page.goto(f"{url}/streamers")
        steps = [page.get_by_role("link", name="Vet in bulk"), page.get_by_role("button", name="well")]
        for step in steps:
            if screenshot:
                page.screenshot(path=screenshot)
            with page.expect_navigation(timeout=600_000):
                step.click()
            if step is steps[0]:
                began = time.process_time()
                length = len(page.request.get(page.url).body())
                print(f"The queue's page: {time.process_time() - began:.2f} CPU s, {length / 1e6:.1f} MB")
        print(page.locator("#notice").inner_text())
        return len(steps)


if __name__ == "__main__":
    main()
