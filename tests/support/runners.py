"""Each runner set up for a test, with a view of its workers from outside."""

import os
import threading
from contextlib import closing

import dagster as dg
import docker
import psutil
import pytest

from bazaarghost_dagster.orchestration.docker_pipes import launcher
from bazaarghost_dagster.pipeline.scanning.runners.selection import default_runner_name, make_runner
from sfot.records import Detection, Progress, Result, Task


def launch_in_a_run(*arguments):
    """The docker runner's launcher, inside a real run of an asset."""

    @dg.asset
    def scanned(context: dg.AssetExecutionContext):
        launcher(context)(*arguments)
        yield dg.MaterializeResult()

    dg.materialize([scanned], run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}})


class Rig:
    def __init__(self, home):
        self.home = home

    def events(self, tasks, cancelled=None):
        runner = make_runner(self.home, default_runner_name(self.home), launch_in_a_run)
        return runner.run(tasks, cancelled or threading.Event())

    def scan(self, tasks):
        return list(self.events(tasks))

    def markers(self):
        return list((self.home.path / "workers").glob("*"))


class LocalRig(Rig):
    def workers(self):
        return [child for child in psutil.Process().children() if _is_worker(child)]

    def kill_worker(self):
        (worker,) = self.workers()
        worker.kill()


class CloudRunRig(Rig):
    def __init__(self, home, double):
        super().__init__(home)
        self.double = double
        home.values.update(double.settings(), BAZAARGHOST_RUNNER="cloudrun")

    def workers(self):
        return self.double.running()

    def kill_worker(self):
        (task,) = self.workers()
        (worker,) = filter(_is_worker, psutil.Process(task.process.pid).children())
        worker.kill()


class DockerRig(Rig):
    """scripts/test-container.sh builds the image and names the engine."""

    def __init__(self, home):
        super().__init__(home)
        home.values.update(
            BAZAARGHOST_RUNNER="docker",
            BAZAARGHOST_WORKER_IMAGE=os.environ["TEST_WORKER_IMAGE"],
            BAZAARGHOST_DOCKER_NETWORK="host",  # The doubles listen on loopback.
            DOCKER_HOST=os.environ["DOCKER_HOST"],
        )

    def workers(self):
        """Stopped containers too."""
        with closing(docker.from_env()) as engine:
            label = f"bazaarghost.home={self.home.path}"
            return engine.containers.list(all=True, filters={"label": label}, ignore_removed=True)

    def kill_worker(self):
        (container,) = self.workers()
        container.kill()


def _is_worker(process):
    try:
        return "--chunks" in process.cmdline()
    except psutil.NoSuchProcess:
        return False


def task(vod, name, start=0, end=30):
    return Task(id=name, source=vod.url, start=start, end=end)


@pytest.fixture
def vod(home, twitch, vod_folder):
    home.values.update(twitch.environment())
    return twitch.add_vod(twitch.add_channel("steady"), media=vod_folder)


def stalling_vod(home, twitch, folder):
    """A worker waits to try its first segment again, until it is stopped."""
    home.values.update(SFOT_BACKOFF="60")
    vod = twitch.add_vod(twitch.add_channel("stalling"), media=folder)
    twitch.faults.add(host="cdn.example", path=f"/{vod.id}/160p10/0.ts", status=503)
    return vod


def until_scanning(events, chunk):
    """The events up to the chunk's first progress."""
    taken = []
    for event in events:
        taken.append(event)
        if isinstance(event, Progress) and event.chunk == chunk:
            return taken
    raise AssertionError(f"{chunk} never began: {taken}")


def results(events):
    found = [event for event in events if isinstance(event, Result)]
    assert len({result.chunk for result in found}) == len(found), "a chunk has two results"
    return {result.chunk: result for result in found}


def outcomes(events):
    return {chunk: result.error.kind if result.error else result.status for chunk, result in results(events).items()}


def detections(events):
    return sorted((event for event in events if isinstance(event, Detection)), key=lambda found: found.time)
