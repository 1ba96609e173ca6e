"""Send `bazaarghost serve` a steady stream of mixed searches, whether or not it keeps up.

python -m benchmarks.search_load HOME [--rate 50] [--seconds 60]    # HOME was filled by search_data
"""

import argparse
import asyncio
import collections
import random
import subprocess
import sys
import time
from pathlib import Path

import httpx

from bazaarghost_dagster.base.home import Home
from benchmarks.search_quality import REQUESTS, summary, whole_names


async def send(client, due, arguments):
    """Timed from when the request was due, so that a backlog counts."""
    await asyncio.sleep(due - time.monotonic())
    try:
        outcome = (await client.post("/rest/v1/rpc/search_matchups", json=arguments)).status_code
    except httpx.HTTPError as error:
        outcome = type(error).__name__
    return outcome, (time.monotonic() - due) * 1000


async def run(url, requests, rate):
    async with httpx.AsyncClient(base_url=url, timeout=10) as client:
        (await client.get("/healthz")).raise_for_status()
        start = time.monotonic() + 1
        return await asyncio.gather(*(send(client, start + i / rate, each) for i, each in enumerate(requests)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--rate", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    home = Home(options.home.resolve())
    rng = random.Random(3)
    names = rng.sample(whole_names(home), options.rate * options.seconds)
    requests = [rng.choice(list(REQUESTS.values()))(rng, name) for name in names]

    command = [sys.executable, "-m", "bazaarghost_dagster", "serve", "--port", "0"]
    environment = home.child_environment() | {"BAZAARGHOST_SEARCHES_PER_SECOND": "0"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            results = asyncio.run(run(server.stdout.readline().split()[-1], requests, options.rate))
        finally:
            server.terminate()
    outcomes = dict(collections.Counter(outcome for outcome, _ in results))
    print(f"{options.rate} a second for {options.seconds} s: {outcomes}; {summary([ms for _, ms in results])}")


if __name__ == "__main__":
    main()
