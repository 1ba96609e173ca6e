"""Dagster's own commands, on a home that has never been used."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.orchestration.partitions import PLACEHOLDER
from tests.support.pipeline import command, eventually
from tests.support.running import PLAIN_HTTP


@pytest.mark.thorough
def test_dagster_dev_starts_in_a_checkout_on_the_current_home(home, tmp_path):
    port, log = free_port(), tmp_path / "dev.log"

    def keys():
        assert dev.poll() is None, log.read_text()
        query = {
            "query": '{ assetNodeOrError(assetKey: {path: ["detections"]}) { ... on AssetNode { partitionKeys } } }'
        }
        with suppress(httpx.TransportError):
            reply = httpx.post(f"http://127.0.0.1:{port}/graphql", json=query, **PLAIN_HTTP)
            return reply.json()["data"]["assetNodeOrError"].get("partitionKeys")

    with log.open("w") as output:
        words = [Path(sys.executable).with_name("dagster"), "dev", "--port", str(port)]
        checkout = Path(__file__).parents[2]
        dev = subprocess.Popen(words, cwd=checkout, env=home.child_environment(), stdout=output, stderr=output)
    try:
        assert eventually(keys, "the daemon's first tick") == [PLACEHOLDER]
    finally:
        dev.terminate()
        dev.wait(120)
    assert "Traceback" not in log.read_text()


@pytest.mark.thorough
def test_any_dagster_command_runs_on_the_home(home):
    command(home, "dagster", "asset", "materialize", "--select", "streamers")
    assert "__ASSET_JOB" in command(home, "dagster", "run", "list").stdout
    assert "backfill_videos" in command(home, "dagster", "job", "list").stdout
