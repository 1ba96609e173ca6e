import os
import subprocess
import sys
from pathlib import Path

import pytest

from bazaarghost_dagster.pipeline.scanning.runners.markers import RETRY_SECONDS, locked_marker, orphaned_markers
from bazaarghost_dagster.pipeline.scanning.runners.selection import clear_orphans
from tests.support.pipeline import eventually
from tests.support.runners import stalling_vod

ROOT = Path(__file__).parents[5]
RUN = """
import sys
from bazaarghost_dagster.base.home import Home
from sfot.records import Progress, Task
from tests.support.runners import Rig

for event in Rig(Home.from_environment()).events([Task(id="busy", source=sys.argv[1])]):
    if isinstance(event, Progress):
        print("scanning", flush=True)
"""


@pytest.mark.parametrize("rig", ["cloudrun", pytest.param("docker", marks=pytest.mark.container)], indirect=True)
def test_the_worker_of_a_killed_run_is_removed_and_that_of_a_living_one_is_not(rig, twitch, vod, vod_folder):
    command = [sys.executable, "-c", RUN, stalling_vod(rig.home, twitch, vod_folder).url]
    with subprocess.Popen(
        command, cwd=ROOT, env=rig.home.child_environment(), stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            assert run.stdout.readline() == "scanning\n"
            clear_orphans(rig.home)
            assert len(rig.workers()) == len(rig.markers()) == 1
        finally:
            run.kill()

    clear_orphans(rig.home)

    eventually(lambda: not rig.workers(), "the worker to end", seconds=30)
    assert rig.markers() == []


def test_an_orphan_that_cannot_be_removed_is_tried_again_only_after_a_while(bare_home):
    with locked_marker(bare_home, "docker") as left:
        assert list(orphaned_markers(bare_home, "docker")) == []

    assert list(orphaned_markers(bare_home, "docker")) == [left]
    assert list(orphaned_markers(bare_home, "docker")) == []
    earlier = left.stat().st_mtime - RETRY_SECONDS - 1
    os.utime(left, (earlier, earlier))
    assert list(orphaned_markers(bare_home, "docker")) == [left]


def test_an_orphan_of_a_job_that_is_no_longer_configured_disturbs_nothing(bare_home):
    with locked_marker(bare_home, "cloudrun") as left:
        pass

    clear_orphans(bare_home)

    assert left.exists()
