"""Time the accuracy pages, a verdict and the search for repeating names, on a made-up home.

    python benchmarks/accuracy.py FOLDER [--detections 300000]

The homes are those of benchmarks/publishing.py, and one that is already filled is used again.
"""

import argparse
import statistics
import time
from functools import partial
from pathlib import Path

from publishing_data import fill
from starlette.testclient import TestClient

from bazaarghost_dagster.apps.console.app import create_app
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.publishing.holding import hold_repeating_names
from bazaarghost_dagster.pipeline.publishing.reviewing import review, undo_review
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.lake.reviews import readings
from bazaarghost_dagster.stores.postgres.cluster import Cluster

REPEATS = 3
PAGES = ["/accuracy", "/accuracy/review/random", "/accuracy/review/doubtful"]
VOD_ID = "2600000100"


def measure(label, action):
    taken = []
    for _ in range(1 + REPEATS):
        began, cpu = time.perf_counter(), time.process_time()
        action()
        taken.append((time.perf_counter() - began, time.process_time() - cpu))
    seconds, cpu = map(statistics.median, zip(*taken[1:], strict=True))
    print(f"{label:34}{seconds:7.2f} s{cpu:7.2f} CPU s; the first time{taken[0][1]:7.2f} CPU s", flush=True)


def review_and_undo(stores, plate):
    review(stores, "random", plate.matchup_id, plate.read_name or "", "corrected", "Corrected")
    undo_review(stores, "random", plate.matchup_id)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--detections", type=int, default=300_000)
    options = parser.parse_args()
    home = Home(options.folder.resolve() / str(options.detections), {})
    try:
        with open_stores(home) as stores, TestClient(create_app(home), base_url="http://localhost") as console:
            if not stores.control.execute("select from control.vods limit 1").rowcount:
                fill(stores, options.detections)
                stores.control.execute("analyze")
            for page in PAGES:
                measure(page, lambda page=page: console.get(page).raise_for_status())
            measure("a verdict, and its undo", partial(review_and_undo, stores, *readings(stores, [(VOD_ID, 200)])))
            measure("repeating names in one VOD", partial(hold_repeating_names, stores, [VOD_ID]))
    finally:
        Cluster(home).stop()


if __name__ == "__main__":
    main()
