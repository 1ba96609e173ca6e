import os
import subprocess
import sys

import pytest

from bazaarghost_dagster.pipeline.scanning.runners import claims
from bazaarghost_dagster.pipeline.scanning.runners.selection import clear_orphans
from tests.support.pipeline import eventually
from tests.support.runners import stalling_vod

RUN = """
import sys
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.runners.selection import default_runner_name, make_runner
from sfot.records import Progress, Task
from threading import Event

home = Home.from_environment()
for event in make_runner(home, default_runner_name(home)).run([Task(id="busy", source=sys.argv[1])], Event()):
    if isinstance(event, Progress):
        print("scanning", flush=True)
"""


@pytest.mark.parametrize("rig", ["cloudrun", pytest.param("docker", marks=pytest.mark.container)], indirect=True)
def test_the_worker_of_a_killed_run_is_removed_and_that_of_a_living_one_is_not(rig, twitch, vod, vod_folder):
    command = [sys.executable, "-c", RUN, stalling_vod(rig.home, twitch, vod_folder).url]
    with subprocess.Popen(command, env=rig.home.child_environment(), stdout=subprocess.PIPE, text=True) as run:
        try:
            assert run.stdout.readline() == "scanning\n"
            clear_orphans(rig.home)
            assert len(rig.workers()) == len(rig.claims()) == 1
        finally:
            run.kill()

    clear_orphans(rig.home)

    eventually(lambda: not rig.workers(), "the worker to end", seconds=30)
    assert rig.claims() == []


def test_an_orphan_that_cannot_be_settled_is_offered_again_only_after_a_while(bare_home):
    with claims.claim(bare_home, "docker") as left:
        assert list(claims.orphans(bare_home, "docker")) == []

    assert list(claims.orphans(bare_home, "docker")) == [left]
    assert list(claims.orphans(bare_home, "docker")) == []
    earlier = left.path.stat().st_mtime - claims.RETRY_SECONDS - 1
    os.utime(left.path, (earlier, earlier))
    assert list(claims.orphans(bare_home, "docker")) == [left]


def test_an_orphan_of_a_job_that_is_no_longer_configured_disturbs_nothing(bare_home):
    with claims.claim(bare_home, "cloudrun") as left:
        pass

    clear_orphans(bare_home)

    assert left.path.exists()
