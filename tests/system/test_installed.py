"""The product as a user installs it, run outside the checkout."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest

from bazaarghost_dagster.base import processes
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from tests.support.pipeline import search_json
from tests.support.running import running

CHECKOUT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


def install(folder, requirement):
    """Only the product is installed; its dependencies are borrowed from this environment, which saves minutes."""
    subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*UV, "pip", "install", "--python", folder, "--no-deps", requirement], check=True)
    (site_packages,) = folder.glob("lib/python*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return [str(folder / "bin" / "bazaarghost")]


@pytest.mark.thorough
def test_the_demo_runs_from_the_wheel_and_down_stops_it(tmp_path):
    subprocess.run([*UV, "build", "--wheel", "--out-dir", tmp_path, CHECKOUT], check=True)
    program = install(tmp_path / "venv", *tmp_path.glob("*.whl"))
    # The operator's own database must stay out of it.
    home = Home(tmp_path / "home", {"SUPABASE_URL": "http://127.0.0.1:1", "SUPABASE_SERVICE_ROLE_KEY": "sb_secret_x"})
    demo_home = Home(home.path / "demo", dict(os.environ))
    with running(home, "demo", program=program, cwd=tmp_path) as demo:
        names = demo.output.partition("Names to try: ")[2].splitlines()[0].split(", ")
        assert len(names) == 6
        assert "Marrowind beat" in demo.output
        rows = demo.rpc("search_matchups", query="Marrowind")
        assert sorted(row["time"] for row in rows) == pytest.approx([161, 183, 372], abs=3)
        assert sorted(row["hero"] for row in rows) == ["Herbalist", "Tinker", "Tinker"]
        assert "PUSH_BASE_URL=http://127.0.0.1:" in (demo_home.path / "config.env").read_text()
        assert "<video" in httpx.get(rows[0]["url"], trust_env=False).text
        assert "Bazaar Ghost" in httpx.get(demo.url("Search"), trust_env=False).text
        assets = demo.graphql("{ assetNodes { assetKey { path } assetMaterializations(limit: 1) { runId } } }")
        made = {node["assetKey"]["path"][0] for node in assets["assetNodes"] if node["assetMaterializations"]}
        assert {"cards", "streamers", "chunks", "detections", "matchups", "published"} <= made
    assert demo.process.returncode == 0
    assert processes.services(demo_home) == []
    assert not Cluster(demo_home).is_running()


@pytest.mark.thorough
@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git checkout")
def test_ingest_runs_from_a_git_url(tmp_path, home, twitch, vod_folder):
    program = install(tmp_path / "venv", f"bazaarghost @ git+{CHECKOUT.as_uri()}")
    url = twitch.hls_url(twitch.add_vod(twitch.add_channel("streamer"), media=vod_folder))
    subprocess.run([*program, "ingest", url], env=home.child_environment(), cwd=tmp_path, check=True)
    assert len(search_json(home, "Marrow")) == 1
    listing = [*program, "dagster", "asset", "list"]
    assert "detections" in subprocess.check_output(listing, env=home.child_environment(), cwd=tmp_path, text=True)
